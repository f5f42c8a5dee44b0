import type { ReactNode } from "react";
import { Link } from "wouter";
import { roleOf, useMe } from "../deployments/hooks.ts";

type Role = "writer" | "admin";

/** Undefined for a user who has the role. The server decides; this only saves them the refusal. */
export function useWhyNot(role: Role): string | undefined {
  const me = useMe();
  if (!me) return "Your role is not known yet.";
  if (role === "admin" ? me.can_admin : me.can_write) return undefined;
  return me.auth === "none"
    ? "This deployment is read-only, because it runs with --ui-auth none."
    : `You are a ${roleOf(me)}; ask to be listed among the ${role}s.`;
}

export function Needs({ role, to, children }: { role: Role; to: string; children: ReactNode }): ReactNode {
  const whyNot = useWhyNot(role);
  if (!whyNot) return children;
  return (
    <span className="role-note">
      Only {role}s can {to}. {whyNot}
    </span>
  );
}

/** To a page that only admins can use. */
export const AdminLink = (link: { href: string; children: ReactNode }): ReactNode =>
  !useWhyNot("admin") && <Link className="button" {...link} />;
