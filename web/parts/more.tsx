// Paging. A page is named in the URL, so that it can be shared, and Back leads to the newer one.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useParam, useSetParams } from "./search.tsx";

/** A list's first page shares its view with other panels. Whoever goes further wants more at once. */
export const OLDER_ROWS = 50;

type PagerProps = { param: string; next: string | undefined; children?: ReactNode };

/** `children` take the place of the button that leads to older rows. */
export function Pager({ param, next, children }: PagerProps): ReactNode {
  const [before] = useParam(param);
  const set = useSetParams();
  const turnTo = (page: string, button: Element): void => {
    set({ [param]: page }, { replace: false });
    const panel = button.closest("section");
    if (panel && panel.getBoundingClientRect().top < 0) panel.scrollIntoView();
  };
  if (!before && next === undefined) return null;
  return (
    <div className="pager">
      {before && <button onClick={({ currentTarget }) => turnTo("", currentTarget)}>Newest</button>}
      {children ||
        (next === undefined ? (
          <span className="muted">There is nothing older.</span>
        ) : (
          <button onClick={({ currentTarget }) => turnTo(next, currentTarget)}>Older</button>
        ))}
    </div>
  );
}

type Pages = {
  page: { before: string | undefined; limit: number };
  /** Takes, for each row that was read, what `before` would call it. */
  pager: (ids: (string | undefined)[], query: UseQueryResult) => ReactNode;
};

/** For a list whose route takes `before` and `limit`. */
export function usePages(list: string, first: number): Pages {
  const param = `${list}.before`;
  const [before] = useParam(param);
  const limit = before ? OLDER_ROWS : first;
  return {
    page: { before: before || undefined, limit },
    pager: (ids, { isPlaceholderData: isLate }) => (
      <Pager param={param} next={ids[limit - 1]}>
        {/* The rows on screen are still those of the page before. */}
        {isLate && <span role="status">Reading…</span>}
      </Pager>
    ),
  };
}
