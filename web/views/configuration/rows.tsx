import type { ReactNode } from "react";
import { None } from "../../parts/badges.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { ClockTime } from "../../parts/time.tsx";
import type { SettingNames } from "./names.ts";
import { textOf, type Value } from "./values.ts";

export type SettingRow = SettingNames & { value: Value; changed?: { by: string; at: string; from: Value } };

const COLUMNS: Column<SettingRow>[] = [
  ["Setting", ({ label }) => label],
  ["Value", ({ value }) => <strong>{textOf(value)}</strong>],
  ["Terraform variable", ({ variable }) => <code>{variable}</code>],
  ["Flag", ({ flag }) => (flag ? <code>{flag}</code> : <None />)],
  [
    "Set by",
    ({ changed }) =>
      changed ? (
        <span>
          {changed.by}, <ClockTime at={changed.at} />{" "}
          <span className="muted">(installed as {textOf(changed.from)})</span>
        </span>
      ) : (
        <None>the installation</None>
      ),
  ],
];

export const Rows = ({ rows }: { rows: SettingRow[] }): ReactNode => (
  <div className="settings">
    <Table columns={COLUMNS} rows={rows} keyOf={({ variable }) => variable} />
  </div>
);
