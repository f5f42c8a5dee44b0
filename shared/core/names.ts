import { z } from "zod";

/** A namespace or a cluster. It has no "/" or ":", so it is safe in an id. */
export const Label = z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, {
  error: (issue) =>
    `${JSON.stringify(issue.input)} is not a valid name; use lowercase letters, digits and "-"`,
});

export const ObjectName = z.string().regex(/^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/, {
  error: (issue) =>
    `${JSON.stringify(issue.input)} is not a Kubernetes name; use lowercase letters, digits, "-" and "."`,
});

/** What a deployment is called until it is given a name. */
export const UNNAMED_DEPLOYMENT = "simian";

export const Labels = z.record(z.string(), z.string());
export type Labels = z.infer<typeof Labels>;

export const Port = z.int().min(1).max(65_535);

export const Arena = z.object({ cluster: z.string(), namespace: z.string() });
export type Arena = z.infer<typeof Arena>;

export const arenaId = ({ cluster, namespace }: Arena): string => `${cluster}:${namespace}`;

export const IncidentId = z.string().regex(/^inc-[0-9A-Z]{26}$/, "give the incident_id of a page");
