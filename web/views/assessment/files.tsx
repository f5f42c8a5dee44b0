// The files that `simian assess --out` writes. They are made on first use.
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { assessmentFiles } from "../../../shared/assess/files/index.ts";
import type { AssessmentView } from "../../../shared/assess/schemas.ts";
import { download, readStyles } from "../../parts/download.ts";
import { Loaded } from "../../parts/panel.tsx";

export const Files = (assessment: AssessmentView): ReactNode => (
  <Loaded query={useQuery({ queryKey: ["styles", {}], queryFn: readStyles })} what="the files">
    {(styles) => (
      <p className="note row">
        {assessmentFiles(assessment, styles).map(({ path, text }) => (
          <button
            key={path}
            aria-label={`Download ${path}`}
            onClick={() => download(path.replaceAll("/", "-"), text)}
          >
            <code>{path}</code>
          </button>
        ))}
      </p>
    )}
  </Loaded>
);
