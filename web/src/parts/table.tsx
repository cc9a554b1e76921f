import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { byName, counted, type Maybe } from "../format";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** "number" aligns to the right; "minor" is hidden on a phone; "wide" takes the spare room. */
  kind?: string;
  /** What a LocalTable sorts this column by. */
  by?: (row: Row) => Maybe | string;
  /** The server's name for the order. */
  sort?: string;
}

export interface Order {
  sort: string;
  ascending: boolean;
}

interface Props<Row> {
  label: string;
  columns: readonly (Column<Row> | false)[];
  rows: readonly Row[];
  order?: Order;
  reorder?: (order: Order) => void;
}

export function Table<Row>({ label, columns, rows, order, reorder }: Props<Row>): JSX.Element {
  const shown = columns.filter((column) => column !== false);
  const heading = ({ title, kind, sort }: Column<Row>) => {
    const current = sort && order?.sort === sort ? order : undefined;
    const ascending = current ? !current.ascending : !kind?.includes("number");
    return (
      <th
        key={title}
        scope="col"
        class={kind}
        aria-sort={current && (current.ascending ? "ascending" : "descending")}
      >
        {sort ? <button onClick={() => reorder?.({ sort, ascending })}>{title}</button> : title}
      </th>
    );
  };
  return (
    <div class="scroller" tabIndex={0} role="group" aria-label={`${label}, which may scroll`}>
      <table aria-label={label}>
        <thead>
          <tr>{shown.map(heading)}</tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {shown.map((column) => (
                <td key={column.title} class={column.kind}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface PagerProps {
  text: string;
  back?: () => void;
  backLabel?: string;
  on?: () => void;
}

/** Its buttons keep the focus when they have nothing to do, as disabled ones would not. */
export function Pager({ text, back, backLabel = "Previous", on }: PagerProps): JSX.Element {
  return (
    <div class="pager">
      <span role="status">{text}</span>
      <button aria-disabled={!back} onClick={back}>
        {backLabel}
      </button>
      <button aria-disabled={!on} onClick={on}>
        Next
      </button>
    </div>
  );
}

/** Unknown values come last either way. */
function compare(a: Maybe | string, b: Maybe | string, sign: number): number {
  if (a == null || b == null) return Number(a == null) - Number(b == null);
  return sign * (typeof a === "string" ? byName(a, String(b)) : a - Number(b));
}

/** Sorts and pages rows that are all at hand. */
export function LocalTable<Row>(props: Props<Row> & { size?: number }): JSX.Element {
  const { label, size = 10 } = props;
  const [order, setOrder] = useState(props.order);
  const [page, setPage] = useState(0);
  const columns = props.columns
    .filter((column) => column !== false)
    .map((column) => ({ ...column, sort: column.by && column.title }));
  const by = columns.find((column) => column.title === order?.sort)?.by;
  const sign = order?.ascending ? 1 : -1;
  const rows = by ? [...props.rows].sort((a, b) => compare(by(a), by(b), sign)) : props.rows;
  const first = page * size < rows.length ? page * size : 0;
  const end = Math.min(first + size, rows.length);
  const reorder = (next: Order) => {
    setOrder(next);
    setPage(0);
  };
  return (
    <>
      <Table
        label={label}
        columns={columns}
        rows={rows.slice(first, end)}
        order={order}
        reorder={reorder}
      />
      {rows.length > size && (
        <Pager
          text={`${first + 1} to ${end} of ${counted(rows.length, "row")}`}
          back={first ? () => setPage(first / size - 1) : undefined}
          on={end < rows.length ? () => setPage(first / size + 1) : undefined}
        />
      )}
    </>
  );
}
