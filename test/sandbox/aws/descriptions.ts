import type { Answer } from '../front.ts';
import type { AwsCall } from './call.ts';

/** moto's answers about machines, for as long as nothing has changed them. It is slow, and each pass asks what the last did. */
export class Descriptions {
  #known = new Map<string, Answer>();

  /** Has to hear of each call that moto has answered. */
  notice(action: string) {
    if (!/^(Describe|List|Get)|Message/.test(action)) this.#known = new Map();
  }

  async recall({ accessKeyId, region, service, input }: AwsCall, ask: () => Promise<Answer>) {
    if (!['ec2', 'autoscaling'].includes(service) || !input.Action.startsWith('Describe')) return ask();
    // An answer that a change has overtaken goes into a map that is no longer read.
    const [known, key] = [this.#known, JSON.stringify([accessKeyId, region, input])];
    const answer = known.get(key) ?? (await ask());
    if (answer.status === 200) known.set(key, answer);
    return answer;
  }
}
