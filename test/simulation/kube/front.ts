import { Front } from '../../sandbox/front.ts';
import type { KubeCall } from '../../sandbox/kube/front.ts';
import type { ApiServer } from './api-server.ts';

/** The endpoint of a simulated API server, which records and spoils calls as the sandbox's does. */
export class SimulatedKubeFront extends Front<KubeCall> {
  constructor(private readonly server: ApiServer) {
    super();
  }

  /** Takes a request as the product's client builds it. */
  receive(request, caller?: unknown) {
    const { pathname: path, searchParams: query } = new URL(request.getUrl());
    const [method, text] = [request.getHttpMethod(), request.getBody()];
    const body = text && JSON.parse(text);
    return this.take({ method, path, query, body, caller }, async () => {
      const { status, value } = this.server.answer(method, path, query, body);
      const seesLeaseHeld = method === 'GET' && !!value.spec?.holderIdentity;
      return { status, body: JSON.stringify(value), retryAfter: Number.NaN, seesLeaseHeld };
    });
  }
}
