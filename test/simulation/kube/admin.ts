import { Admin } from '../../sandbox/kube/admin.ts';
import type { ApiServer } from './api-server.ts';

/** The administrator of a simulated API server, whose calls take no time and never fail. */
export class SimulatedAdmin extends Admin {
  constructor(private readonly server: ApiServer) {
    super('https://simulation.invalid', '', '');
  }

  protected override async exchange(method: string, path: string, body: unknown) {
    const [resource, search] = path.split('?');
    return this.server.answer(method, resource, new URLSearchParams(search), body && JSON.parse(JSON.stringify(body)));
  }
}
