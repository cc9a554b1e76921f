// Signing in by a link, and signing out.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { apiUrl, ask, type Refusal } from "./api/client";
import type { Me } from "./api/types";
import { Notice } from "./parts/section";
import { Title } from "./parts/title";
import { shared } from "./shared";

/** Of the link by which the page was opened. */
export const secret = shared<string | undefined>(undefined);

/** Takes it out of the address, so that it is neither shared nor kept in the history. */
export function takeSecret(): void {
  const found = /^#sign-in=(.+)$/.exec(location.hash);
  if (!found) return;
  history.replaceState(null, "", location.pathname + location.search);
  secret.set(found[1]);
}

/** Loading the page anew afterwards drops all that it knew as somebody else. */
function usePost(
  route: string,
  next?: string | null,
): [(body: object) => void, string | undefined] {
  const [failure, setFailure] = useState<string>();
  const post = (body: object) => {
    const options = {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    };
    ask(apiUrl(route), options).then(
      () => (next ? location.assign(next) : location.reload()),
      (error: Refusal) => setFailure(error.message),
    );
  };
  return [post, failure];
}

/** It waits for a click, since a chat's preview of the link would otherwise spend it. */
export function SignIn({ by }: { by?: string }): JSX.Element {
  const [post, failure] = usePost("sign-in");
  return (
    <div class="card gate">
      <Title text="Sign in" />
      {failure && <Notice>Could not sign in: {failure}</Notice>}
      {by && !failure ? (
        <>
          <p>This link signs you in. It works once.</p>
          <button class="primary" onClick={() => post({ secret: by })}>
            Sign in
          </button>
        </>
      ) : (
        <>
          <p>Run this on the cluster, and open the link that it prints:</p>
          <pre>jobwatt web</pre>
          <p>If your site has single sign-on, load this page again.</p>
          <button onClick={() => location.reload()}>Load again</button>
        </>
      )}
    </div>
  );
}

export function SignOut({ me }: { me: Me }): JSX.Element | null {
  const [post, failure] = usePost("sign-out", me.sign_out_url);
  if (me.signed_in_by !== "session" && !me.sign_out_url) return null;
  return (
    <button class="quiet" title={failure} onClick={() => post({})}>
      {failure ? "Sign-out failed: try again" : "Sign out"}
    </button>
  );
}
