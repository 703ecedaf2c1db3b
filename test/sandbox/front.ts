import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';

export interface Answer {
  status: number;
  body: string | Buffer;
  headers?: OutgoingHttpHeaders;
}

/**
 * What to do with a call: answer it, leave it hanging, cut the connection before or after it takes effect, or
 * run something first and, if that gives no answer, pass it on.
 */
export type Fault<Call = object> = Answer | 'hang' | 'drop' | 'lose-reply' | ((call: Call) => Promise<unknown>);

/** What the fronts of AWS and Kubernetes share: they record the product's calls, and spoil those that a test picks. */
export class Front<Call extends object> {
  readonly calls: (Call & { at: number; status?: number })[] = [];
  /** Sees each call that is about to take effect. */
  witness: ((call: Call) => Promise<unknown>) | undefined;
  readonly #serving = new Map<Promise<unknown>, Call>();
  #faults: { matches: (call: Call) => unknown; fault: Fault<Call>; times: number }[] = [];

  /** Returns the function that ends the fault early. */
  inject(matches: (call: Call) => unknown, fault: Fault<Call>, times = Number.POSITIVE_INFINITY) {
    const entry = { matches, fault, times };
    this.#faults.push(entry);
    return () => {
      entry.times = 0;
    };
  }

  /** Waits for the calls that have arrived, whose caller may be gone, to have had their effect. */
  async settled(matches = (_call: Call): unknown => true) {
    await Promise.all([...this.#serving].flatMap(([serving, call]) => (matches(call) ? serving : [])));
  }

  /** The answer to a call that the service turns away before it looks at it. */
  protected async refuse(_call: Call): Promise<Answer | undefined> {
    return undefined;
  }

  protected async serve(call: Call, response: ServerResponse, forward: () => Promise<Answer>) {
    const serving = this.#serve(call, response, forward);
    this.#serving.set(serving, call);
    await serving;
    this.#serving.delete(serving);
  }

  async #serve(call: Call, response: ServerResponse, forward: () => Promise<Answer>) {
    const recorded: Call & { at: number; status?: number } = { ...call, at: Date.now() };
    this.calls.push(recorded);
    const entry = this.#faults.find(({ matches, times }) => times > 0 && matches(call));
    if (entry) entry.times -= 1;
    const fault = (await this.refuse(call)) ?? entry?.fault;
    if (fault === 'hang') return;
    try {
      const given = typeof fault === 'function' ? await fault(call) : fault;
      const isPassedOn = !isAnswer(given) && fault !== 'drop';
      if (isPassedOn) await this.witness?.(call);
      const answer = isPassedOn ? await forward() : isAnswer(given) && given;
      if (!answer || fault === 'lose-reply') return void response.destroy();
      recorded.status = answer.status;
      const {
        'content-length': _length,
        'transfer-encoding': _encoding,
        connection: _connection,
        ...headers
      } = answer.headers ?? {};
      response.writeHead(answer.status, headers).end(answer.body);
    } catch (error) {
      response.writeHead(599).end(`The sandbox failed: ${error}`);
    }
  }
}

const isAnswer = (given): given is Answer => typeof given?.status === 'number' && 'body' in given;

export async function bodyOf(message: IncomingMessage) {
  const chunks: Buffer[] = [];
  for await (const chunk of message) chunks.push(chunk);
  return Buffer.concat(chunks);
}
