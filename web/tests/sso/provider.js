// An OpenID provider on loopback that takes any name. Its stock pages would load fonts from afar.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const LOGIN = `<form method="post"><input name="login" aria-label="Login"><button>Go on</button></form>`;
const logout = (form) =>
  `${form}<button form="op.logoutForm" name="logout" value="yes">End the session</button>`;

async function interact(provider, request, response) {
  if (request.method === "GET")
    return response.writeHead(200, { "Content-Type": "text/html" }).end(LOGIN);
  const accountId = `id-of-${new URLSearchParams(await text(request)).get("login")}`;
  const grant = new provider.Grant({ accountId, clientId: "jobwatt" });
  grant.addOIDCScope("openid profile");
  const consent = { grantId: await grant.save() };
  await provider.interactionFinished(request, response, { login: { accountId }, consent });
}

/** Serves the one client that stands at `site`. */
export async function startProvider({ port, site, secret, certificate, key }) {
  const provider = new Provider(`https://127.0.0.1:${port}`, {
    clients: [
      {
        client_id: "jobwatt",
        client_secret: secret,
        redirect_uris: [`${site}/oidc`],
        post_logout_redirect_uris: [`${site}/signed-out`],
      },
    ],
    claims: { profile: ["preferred_username"] },
    cookies: { keys: [randomBytes(32).toString("hex")] },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, preferred_username: sub.replace("id-of-", "") }),
    }),
    features: {
      devInteractions: { enabled: false },
      rpInitiatedLogout: { logoutSource: (context, form) => void (context.body = logout(form)) },
    },
    renderError: (context, error) => void (context.body = error),
  });
  const usual = provider.callback();
  const tls = { cert: readFileSync(certificate), key: readFileSync(key) };
  const server = createServer(tls, (request, response) =>
    request.url.startsWith("/interaction/")
      ? interact(provider, request, response)
      : usual(request, response),
  );
  await once(server.listen(port, "127.0.0.1"), "listening");
  return server;
}
