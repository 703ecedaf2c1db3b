// The product's own SDK clients make the simulation's calls, with their retries. These spare them the work that changes nothing.

/** Nothing here checks a signature, so it only says who calls which service. */
export class Signer {
  constructor(private readonly scope) {}

  async sign(request) {
    const { credentials, region, service } = this.scope;
    const authorization = `Credential=${(await credentials()).accessKeyId}//${region}/${service}`;
    return Object.assign(request, { headers: { ...request.headers, authorization } });
  }
}

/** Most answers are those of the pass before, and reading their XML again would take a fifth of a trial's time. */
export function parseEachAnswerOnce({ config: { protocol } }, parsed: Map<string, object>) {
  const parse = protocol.deserializeResponse.bind(protocol);
  protocol.deserializeResponse = async (operation, context, response) => {
    const text = response.body.toString();
    if (!parsed.has(text)) parsed.set(text, await parse(operation, context, response));
    return { ...parsed.get(text), $metadata: {} };
  };
}
