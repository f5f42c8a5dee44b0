// It is loaded on first use, since the YAML parser would not fit the size budget.
import { z } from "zod";
import { joined } from "../../../shared/input/located.ts";
import { parseDocuments, requireAs } from "../../../shared/input/read.ts";

const SOURCE = "The file";
const Named = z.object({ scenarios: z.array(z.looseObject({ name: z.string() })).min(1) });

/** As they were written. The server judges the rest. */
export const scenariosIn = (text: string): { name: string }[] =>
  requireAs(Named, joined(parseDocuments(text, SOURCE), "scenarios", SOURCE), SOURCE, "a file of scenarios")
    .scenarios;
