import { type ReactNode, useEffect, useRef } from "react";
import { useSearchParams } from "wouter";

/** Changes parts of the view's URL at once, and removes those that are given as "". */
export function useSetParams(): (changes: Record<string, string>, how?: { replace: boolean }) => void {
  const [, setParams] = useSearchParams();
  return (changes, how = { replace: true }) => {
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setParams(next, how);
  };
}

/** A part of the view's URL. Changing it adds nothing to the history. */
export function useParam(name: string): [string, (value: string) => void] {
  const [params] = useSearchParams();
  const set = useSetParams();
  return [params.get(name) ?? "", (value) => set({ [name]: value })];
}

type Props = { label: string; value: string; onChange: (value: string) => void };

/** The key "/" goes to it. */
export function SearchBox({ label, value, onChange }: Props): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
      if (event.key !== "/" || isTyping) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={label}
      aria-keyshortcuts="/"
      value={value}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}
