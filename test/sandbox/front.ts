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

  /** Gives the call's answer, or says why its caller gets none. */
  async take(call: Call, forward: () => Promise<Answer>) {
    const serving = this.#take(call, forward);
    this.#serving.set(serving, call);
    return serving.finally(() => this.#serving.delete(serving));
  }

  protected async serve(call: Call, response: ServerResponse, forward: () => Promise<Answer>) {
    const answer = await this.take(call, forward).catch(
      (error): Answer => ({ status: 599, body: `The sandbox failed: ${error}` }),
    );
    if (answer === 'hang') return;
    if (answer === 'drop') return void response.destroy();
    const {
      'content-length': _length,
      'transfer-encoding': _encoding,
      connection: _connection,
      ...headers
    } = answer.headers ?? {};
    response.writeHead(answer.status, headers).end(answer.body);
  }

  async #take(call: Call, forward: () => Promise<Answer>): Promise<Answer | 'hang' | 'drop'> {
    const recorded: Call & { at: number; status?: number } = { ...call, at: Date.now() };
    this.calls.push(recorded);
    const entry = this.#faults.find(({ matches, times }) => times > 0 && matches(call));
    if (entry) entry.times -= 1;
    const fault = (await this.refuse(call)) ?? entry?.fault;
    if (fault === 'hang' || fault === 'drop') return fault;
    const given = typeof fault === 'function' ? await fault(call) : fault;
    if (!isAnswer(given)) await this.witness?.(call);
    const answer = isAnswer(given) ? given : await forward();
    if (fault === 'lose-reply') return 'drop';
    recorded.status = answer.status;
    return answer;
  }
}

const isAnswer = (given): given is Answer => typeof given?.status === 'number' && 'body' in given;

export async function bodyOf(message: IncomingMessage) {
  const chunks: Buffer[] = [];
  for await (const chunk of message) chunks.push(chunk);
  return Buffer.concat(chunks);
}
