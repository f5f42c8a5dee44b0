import type { ReactNode } from "react";
import type { Sent } from "../../../shared/api/routes.ts";
import type { Arena } from "../../../shared/core/names.ts";

/** `text` is the spec or the sentence as typed. With `isMeantHere`, the user has said that it is for this arena. */
export type Drafted = { asked: Sent<"preview">; text?: string; isMeantHere?: boolean };
/** It throws for input that cannot be read. */
export type MakeRequest = () => Drafted | Promise<Drafted>;
export type DraftProps = {
  arena: Arena;
  isBusy: boolean;
  onEdit: () => void;
  onReview: (request: MakeRequest) => void;
};

type Props = DraftProps & { request: MakeRequest; verb: string; children: ReactNode };

/** Any edit withdraws the preview, so what is injected is always what was shown. */
export const Draft = ({ isBusy, onEdit, onReview, request, verb, children }: Props): ReactNode => (
  <form className="form" onChange={onEdit} onSubmit={(event) => (event.preventDefault(), onReview(request))}>
    {children}
    <div className="row">
      <button className="primary" disabled={isBusy}>
        {verb}
      </button>
      <span className="muted">This injects nothing.</span>
    </div>
  </form>
);
