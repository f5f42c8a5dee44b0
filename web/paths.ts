// Every view's URL, under its deployment's base.
const part = encodeURIComponent;

export const clusterPath = (cluster: string): string => `/clusters/${part(cluster)}`;
export const configPath = (cluster: string): string => `${clusterPath(cluster)}/configuration`;
export const clusterCheckPath = (cluster: string): string => `${clusterPath(cluster)}/check`;
export const arenaPath = (cluster: string, namespace: string): string =>
  `${clusterPath(cluster)}/arenas/${part(namespace)}`;
export const injectPath = (cluster: string, namespace: string): string =>
  `${arenaPath(cluster, namespace)}/inject`;
export const assessPath = (cluster: string, namespace: string): string =>
  `${arenaPath(cluster, namespace)}/assess`;
export const checksPath = (cluster: string, namespace: string): string =>
  `${arenaPath(cluster, namespace)}/checks`;
export const assessmentPath = (id: string): string => `/assessments/${part(id)}`;
export const faultPath = (uid: string): string => `/faults/${part(uid)}`;
export const gateRunPath = (id: string): string => `/gates/${part(id)}`;

export const ACTIVITY_PATH = "/activity";
export const PAST_FAULTS_PATH = `${ACTIVITY_PATH}/faults`;

export const drillPath = (id: string): string => `/drills/${part(id)}`;
export const incidentPath = (uid: string): string => `/incidents/${part(uid)}`;

export const APPLY_DOMAIN_PATH = "/incidents/new/domain";
export const START_DRILL_PATH = "/drills/new/drill";

/** Of the fleet, a cluster, or an arena in it. */
export const resiliencePath = (...place: string[]): string => ["/resilience", ...place.map(part)].join("/");

/** These two need no deployment. They are under any one's base too, so that its HALT stays in reach. */
export const DEPLOYMENTS_PATH = "/deployments";
export const SCORECARD_PATH = "/scorecard";
