// Takes the place of shared/chaos/probes/jsonpath.ts. The server compiles each path, and its library would add 13 KB to every page.
import { z } from "zod";

export const JsonPath = z.string();
