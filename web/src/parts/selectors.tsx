// The selectors above a page. Each writes its choice to the address.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import { choose, useAddress, type Address } from "../address";
import type { Provider, Providers } from "../api/types";
import { date, digits, moment, unix } from "../format";
import { PERIODS } from "../period";
import { Explain, Terms } from "./section";

export interface Option {
  value: string;
  label: string;
}

export function options(all: string, names: Iterable<string>): Option[] {
  return [
    { value: "", label: all },
    ...[...new Set(names)].map((value) => ({ value, label: value })),
  ];
}

interface SelectProps {
  label: string;
  value: string | undefined;
  options: readonly Option[];
  pick: (value: string) => void;
  beside?: ComponentChildren;
}

/** A value from the address that is not on offer still shows, since the figures follow it. */
export function Select({ label, value = "", options, pick, beside }: SelectProps): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {beside}
      <select id={id} value={value} onChange={(event) => pick(event.currentTarget.value)}>
        {!options.some((option) => option.value === value) && (
          <option value={value} disabled>
            {value}
          </option>
        )}
        {options.map((option) => (
          <option key={option.value} value={option.value}>
            {option.label}
          </option>
        ))}
      </select>
    </div>
  );
}

export function Switch({ label, value, options, pick }: SelectProps): JSX.Element {
  return (
    <div class="switch" role="group" aria-label={label}>
      {options.map((option) => (
        <button
          key={option.value}
          aria-pressed={option.value === (value ?? "")}
          onClick={() => pick(option.value)}
        >
          {option.label}
        </button>
      ))}
    </div>
  );
}

function describe(provider: Provider): string {
  const { explanation, g_per_kwh: grams, latest } = provider;
  const when = latest ? ` at ${moment(unix(latest))}` : "";
  return `${explanation ?? ""} ${grams == null ? "No value yet." : `${digits(grams)} g/kWh${when}.`}`;
}

function DayField({ label, name }: { label: string; name: string }): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        type="date"
        value={useAddress()[name]}
        min="1970-01-02"
        max="9999-12-31"
        onChange={(event) => choose({ [name]: event.currentTarget.value }, true)}
      />
    </div>
  );
}

export function PeriodSelect({ usual }: { usual: string }): JSX.Element {
  const value = useAddress().period ?? usual;
  const pick = (period: string) => {
    const now = Date.now() / 1000;
    const seconds = PERIODS.find((each) => each.value === value)?.seconds ?? 0;
    const dates: Address = period === "dates" ? { from: date(now - seconds), to: date(now) } : {};
    choose({ period, from: dates.from, to: dates.to });
  };
  return (
    <>
      <Select
        label="Period"
        value={value}
        pick={pick}
        options={[...PERIODS, { value: "dates", label: "Between dates…" }]}
      />
      {value === "dates" && <DayField label="First day" name="from" />}
      {value === "dates" && <DayField label="Last day" name="to" />}
    </>
  );
}

const REFRESHES = [
  { value: "off", label: "Off", seconds: 0 },
  { value: "10s", label: "Every 10 s", seconds: 10 },
  { value: "1m", label: "Every minute", seconds: 60 },
  { value: "5m", label: "Every 5 min", seconds: 300 },
  { value: "15m", label: "Every 15 min", seconds: 900 },
];

/** A hidden tab asks nothing, and catches up when it is shown. */
function useRefresh(seconds: number, refresh: () => void): void {
  useEffect(() => {
    if (!seconds) return;
    const tick = () => document.hidden || refresh();
    const timer = setInterval(tick, seconds * 1000);
    document.addEventListener("visibilitychange", tick);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", tick);
    };
  }, [seconds, refresh]);
}

/** What every page is given. */
export interface Site {
  providers: Providers;
  refresh: () => void;
}

interface Props {
  site: Site;
  usualRefresh?: string;
  children?: ComponentChildren;
}

/** A page's own selectors, followed by those that all pages have. */
export function Selectors({ site, usualRefresh = "off", children }: Props): JSX.Element {
  const { providers } = site;
  const address = useAddress();
  const [open, toggle] = useState(false);
  const refresh = REFRESHES.find((each) => each.value === (address.refresh ?? usualRefresh));
  useRefresh(refresh?.seconds ?? 0, site.refresh);
  const terms = Object.fromEntries(providers.providers.map((each) => [each.title, describe(each)]));
  return (
    <div class="selectors" role="group" aria-label="Selection">
      <div class="fields">
        {children}
        <Select
          label="Emission factor"
          value={address.provider ?? providers.default}
          options={providers.providers.map(({ name, title }) => ({ value: name, label: title }))}
          pick={(provider) => choose({ provider })}
          beside={<Explain what="the providers" open={open} toggle={toggle} />}
        />
        <Select
          label="Refresh"
          value={refresh?.value ?? "off"}
          options={REFRESHES}
          pick={(value) => choose({ refresh: value })}
        />
      </div>
      {open && (
        <div class="card">
          <p class="lead">
            An emission factor turns energy into CO₂e. Providers count different things, so their
            figures differ widely: name the one you used.
          </p>
          <Terms terms={terms} />
        </div>
      )}
    </div>
  );
}
