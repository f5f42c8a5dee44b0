import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef } from "react";
import { Link } from "wouter";
import { formatError } from "../../../shared/core/errors.ts";
import { listed } from "../../../shared/core/text.ts";
import { useDeployment, useRead } from "../../deployments/hooks.ts";
import { FormError } from "../../parts/field.tsx";
import { Page } from "../../parts/page.tsx";
import { Empty, ErrorText, Loading, Panel } from "../../parts/panel.tsx";
import { Needs } from "../../parts/role.tsx";
import { useParam } from "../../parts/search.tsx";
import { injectPath } from "../../paths.ts";
import { type ArenaProps, crumbsTo } from "../in-cluster.tsx";
import type { Drafted, MakeRequest } from "./draft.tsx";
import { ByForm } from "./form.tsx";
import { prepare, usePreview } from "./preview.ts";
import { Review } from "./review.tsx";
import { BySentence, BySpec } from "./text.tsx";

const WAYS = [
  { id: "", label: "Form", Way: ByForm },
  { id: "spec", label: "Raw spec", Way: BySpec },
  { id: "sentence", label: "Sentence", Way: BySentence },
];

type ElsewhereProps = ArenaProps & {
  named: string[];
  way: string;
  drafted: Drafted;
  onInsist: (() => void) | undefined;
};

function Elsewhere({ cluster, namespace, named, way, drafted, onInsist }: ElsewhereProps): ReactNode {
  const query = new URLSearchParams({ by: way, text: drafted.text ?? "" });
  const arenas = named.filter((name) => cluster.arenas.includes(name));
  return (
    <div className="form">
      <p className="banner warn" role="alert">
        This names {listed(named)}, and you are on the page of {namespace}. Nothing is previewed.
        {arenas.length === 0 && ` No arena of ${cluster.name} has that name.`}
      </p>
      <div className="row">
        {arenas.map((arena) => (
          <Link key={arena} className="button" href={`${injectPath(cluster.name, arena)}?${query}`}>
            Take it to {arena}
          </Link>
        ))}
        {onInsist && <button onClick={onInsist}>It is meant for {namespace}</button>}
      </div>
    </div>
  );
}

function Injector(props: ArenaProps): ReactNode {
  const { cluster, namespace } = props;
  const arena = { cluster: cluster.name, namespace };
  const deployment = useDeployment();
  const [param, setWay] = useParam("by");
  const way = WAYS.some(({ id }) => id === param) ? param : "";
  const workloads = useRead("topology", arena).data?.workloads.map(({ name }) => name) ?? [];
  const preparing = useMutation({
    mutationFn: async (make: MakeRequest) =>
      prepare(deployment, await make(), { namespace, arenas: cluster.arenas, workloads }),
  });
  const { data: prepared, submittedAt } = preparing;
  const previewing = usePreview(prepared?.request, submittedAt);
  const error = preparing.error ?? previewing.refusal;
  const isBusy = preparing.isPending || previewing.isLoading;
  const isAnswered = !preparing.isIdle && !isBusy;
  const result = useRef<HTMLDivElement>(null);
  // On a phone it is below the form.
  useEffect(() => {
    if (isAnswered) result.current?.focus();
  }, [isAnswered]);

  const ways = (
    <div className="segments" role="group" aria-label="How to describe it">
      {WAYS.map(({ id, label }) => (
        <button key={id} aria-pressed={id === way} onClick={() => (preparing.reset(), setWay(id))}>
          {label}
        </button>
      ))}
    </div>
  );
  return (
    <div className="columns">
      <Panel title="Fault" actions={ways}>
        {WAYS.map(({ id, Way }) => (
          <div key={id} hidden={id !== way}>
            <FormError value={error}>
              <Way
                arena={arena}
                ceiling={cluster.limits.duration_ceiling ?? ""}
                isBusy={isBusy}
                onEdit={preparing.reset}
                onReview={preparing.mutate}
              />
            </FormError>
          </div>
        ))}
      </Panel>
      <Panel title="Preview">
        <div ref={result} tabIndex={-1}>
          {preparing.isIdle && (
            <Empty>Describe a fault and preview it, to see the pods that it would touch.</Empty>
          )}
          {isBusy && <Loading what="the arena" />}
          <ErrorText text={error && formatError(error)} />
          {prepared && !prepared.request && (
            <Elsewhere
              {...props}
              way={way}
              named={prepared.others}
              drafted={prepared.drafted}
              onInsist={
                prepared.isGuess
                  ? () => preparing.mutate(() => ({ ...prepared.drafted, isMeantHere: true }))
                  : undefined
              }
            />
          )}
          {prepared?.request && (
            <Review key={submittedAt} {...prepared} request={prepared.request} previewing={previewing} />
          )}
        </div>
      </Panel>
    </div>
  );
}

export const InjectView = (props: ArenaProps): ReactNode => (
  <Page title="Inject a fault" crumbs={crumbsTo(props.cluster.name, props.namespace)}>
    <Needs role="writer" to="inject a fault">
      <Injector {...props} />
    </Needs>
  </Page>
);
