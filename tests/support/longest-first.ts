import { basename } from "node:path";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** A fresh clone has no timings, and a long file that starts last leaves the cores idle while it ends. */
const LONGEST =
  "cloud demo console engines mutations simulation faults local-cluster heal arena kube-state chaos-mesh crashes shop eval kubernetes sut envoy faults-strain remedy-rbac".split(
    " ",
  );

function rank({ moduleId }: TestSpecification): number {
  const at = LONGEST.indexOf(basename(moduleId, ".test.ts"));
  return at < 0 ? LONGEST.length : at;
}

export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
