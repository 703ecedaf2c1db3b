import { CLIENT_SETTINGS } from '../../lib/aws/call.ts';
import { ClientCache } from '../../lib/controllers/client-cache.ts';
import { END_OF_TIME, SECOND } from '../../lib/primitives/time.ts';
import { callOf } from '../sandbox/aws/front.ts';
import { DUMMY_KEYS } from '../sandbox/aws/moto.ts';
import type { Answer } from '../sandbox/front.ts';
import { parseEachAnswerOnce, Signer } from './aws/sdk.ts';
import type { SimulatedCluster } from './cluster.ts';

/** The product counts on a request to land within half of the Lease's time, or never. */
const LONGEST_WAY_THERE = 8 * SECOND;

/** By their keys, since the SDK's clients all get the same handler. */
const environments = new Map<string, Environment>();

const requestHandler = {
  handle(request, options) {
    const [, key] = /Credential=([^/]+)/.exec(request.headers.authorization);
    return environments.get(key).sendToAws(request, options);
  },
};

/** One execution environment of a function, with the clients that it keeps while it is warm. */
export class Environment {
  readonly clients = new ClientCache();
  /** How long the next request or answer is under way. */
  pickLatency = () => 0;
  /** How long the process stands still as the next answer arrives, as it may in a long search or when it is short of CPU. */
  pickStall = (_seesLeaseHeld: boolean) => 0;

  constructor(
    readonly name: string,
    private readonly cluster: SimulatedCluster,
    parsedAnswers: Map<string, object>,
  ) {
    environments.set(name, this);
    Object.assign(CLIENT_SETTINGS, {
      requestHandler,
      signerConstructor: Signer,
      credentials: { ...DUMMY_KEYS, accessKeyId: name },
    });
    const send = (request) => this.#carry(() => cluster.kube.receive(request, this), request.getSignal());
    const server = { endpoint: cluster.admin.url, send };
    const [config] = cluster.config.clusters;
    const { ec2, autoScaling } = this.clients.openAws(config, undefined);
    for (const client of [ec2, autoScaling]) parseEachAnswerOnce(client, parsedAnswers);
    this.clients.connect(config, {
      findServer: async () => server,
      authorize: async () => ({ headers: {}, expiresAt: END_OF_TIME }),
    });
  }

  async sendToAws({ method, path: url, headers, body }, { abortSignal, requestTimeout = 5 * SECOND } = {}) {
    const { aws, sandbox } = this.cluster;
    const call = {
      ...callOf({ method, url, headers }, typeof body === 'object' ? new TextDecoder().decode(body) : (body ?? '')),
      caller: this,
    };
    const take = () => aws.take(call, () => aws.answer(call, () => sandbox.moto.answer(call)));
    const answer = await this.#carry(take, abortSignal, requestTimeout);
    return { response: { statusCode: answer.status, headers: { ...answer.headers }, body: Buffer.from(answer.body) } };
  }

  /** A request that has left still arrives, even if its sender has given up or died. */
  #carry(take: () => Promise<Answer | string>, signal?: AbortSignal, timeout?: number) {
    return new Promise<Answer>((resolve, reject) => {
      const abort = () => reject(Object.assign(new Error('Request aborted'), { name: 'AbortError' }));
      if (signal?.aborted) return abort();
      signal?.addEventListener('abort', abort);
      const fail = (code: string) => reject(Object.assign(new Error(`connection ${code}`), { code }));
      const timer = timeout && setTimeout(fail, timeout, 'ETIMEDOUT');
      const finish = (answer: Answer | string) => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        if (typeof answer === 'string') return fail('ECONNRESET');
        const stall = this.pickStall(answer.seesLeaseHeld);
        if (stall > 0) setTimeout(resolve, stall, answer);
        else resolve(answer);
      };
      const arrive = () => take().then((answer) => setTimeout(finish, this.pickLatency(), answer), this.cluster.crash);
      setTimeout(arrive, Math.min(this.pickLatency(), LONGEST_WAY_THERE));
    });
  }
}
