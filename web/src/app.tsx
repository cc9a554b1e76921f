// The frame around the pages.
import type { JSX } from "preact";
import { useCallback, useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { elsewhere, useAddress } from "./address";
import { Tick, apiUrl, both, useApi } from "./api/client";
import type { Me, Providers } from "./api/types";
import { ClusterPage } from "./cluster/page";
import { JobPage } from "./job/page";
import { Link } from "./parts/link";
import { Loaded, Notice } from "./parts/section";
import { Title } from "./parts/title";
import { SignIn, SignOut, secret } from "./session";
import { SummaryPage } from "./summary/page";
import { chooseTheme, theme } from "./theme";

function Page({ me, providers }: { me: Me; providers: Providers }): JSX.Element {
  const { page, id } = useAddress();
  const [tick, setTick] = useState(0);
  const site = { providers, refresh: useCallback(() => setTick((last) => last + 1), []) };
  const [fault] = useErrorBoundary() as [unknown, unknown];
  if (fault)
    return <Notice>The page could not show the server's answer. Loading it again may help.</Notice>;
  const missing = (title: string, why: string) => (
    <>
      <Title text={title} />
      <Notice>{why}</Notice>
    </>
  );
  return (
    <Tick.Provider value={tick}>
      {!page ? (
        <SummaryPage me={me} site={site} />
      ) : page === "job" && id ? (
        <JobPage id={id} site={site} />
      ) : page !== "cluster" ? (
        missing("No such page", "The address names a page that does not exist, or no job.")
      ) : me.role === "admin" ? (
        <ClusterPage site={site} />
      ) : (
        missing("Cluster", "This page is for admins.")
      )}
    </Tick.Provider>
  );
}

function Header({ me }: { me?: Me }): JSX.Element {
  const { page, id } = useAddress();
  const other = theme.use() === "dark" ? "light" : "dark";
  return (
    <header class="masthead">
      <span class="brand">
        <img src="icon.svg" alt="" width={22} height={22} />
        <span>jobwatt</span>
      </span>
      {me && (
        <nav aria-label="Pages">
          <Link to={elsewhere({})} current={!page}>
            Job summary
          </Link>
          {me.role === "admin" && (
            <Link to={elsewhere({ page: "cluster" })} current={page === "cluster"}>
              Cluster
            </Link>
          )}
          {page === "job" && id && <span aria-current="page">Job {id}</span>}
        </nav>
      )}
      <div class="account">
        {me && <span class="user">{me.user}</span>}
        <button
          class="quiet theme"
          aria-label={`Use the ${other} theme`}
          title={`Use the ${other} theme`}
          onClick={() => chooseTheme(other)}
        />
        {me && <SignOut me={me} />}
      </div>
    </header>
  );
}

function Footer({ providers }: { providers: Providers }): JSX.Element {
  return (
    <footer>
      <h2>What these figures leave out</h2>
      <p>{providers.left_out.join(" ")}</p>
      <p>
        Times are in your browser's zone, {Intl.DateTimeFormat().resolvedOptions().timeZone}. All
        figures are also in <a href={apiUrl("openapi.json")}>the API</a>.
      </p>
    </footer>
  );
}

export function App(): JSX.Element {
  const me = useApi<Me>(apiUrl("me"));
  const providers = useApi<Providers>(apiUrl("providers"));
  const link = secret.use();
  const { page = "", id = "" } = useAddress();
  const place = `${page} ${id}`;
  const main = useRef<HTMLElement>(null);
  const first = useRef(place);
  // The link that was followed is gone, and the keyboard's place with it.
  useEffect(() => {
    if (place !== first.current) main.current?.focus({ preventScroll: true });
    first.current = "";
  }, [place]);
  const isOut =
    me.error?.status === 401 || (!!link && !me.loading && me.data?.signed_in_by !== "proxy");
  return (
    <>
      <Header me={isOut ? undefined : me.data} />
      <main ref={main} tabIndex={-1}>
        {isOut ? (
          <SignIn key={link} by={link} />
        ) : (
          <Loaded asked={both(me, providers)} what="jobwatt">
            {([who, offered]) => (
              <div class="stack">
                <Page key={place} me={who} providers={offered} />
              </div>
            )}
          </Loaded>
        )}
      </main>
      {!isOut && providers.data && <Footer providers={providers.data} />}
    </>
  );
}
