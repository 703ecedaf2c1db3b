import * as z from 'zod';
import { shorten } from '../text/printable.ts';

const statusSchema = z.object({
  message: z.string(),
  details: z
    .object({ causes: z.array(z.object({ reason: z.string().optional(), message: z.string().optional() })).optional() })
    .optional(),
});

const HINTS: Record<number, string> = {
  401: ' (does the role have an access entry for this cluster?)',
  403: ' (is the output of "poolkeeper rbac" applied?)',
};

/** The API server's refusal of a request. */
export class KubeError extends Error {
  override readonly name = 'KubeError';
  /** The server's own words. */
  readonly explanation: string;
  readonly #causes: ReadonlyMap<string | undefined, string | undefined>;

  constructor(
    request: string,
    readonly status: number,
    body: string,
  ) {
    const { message, details } = parseStatus(body);
    super(`${request} answered ${status}: ${message}${HINTS[status] ?? ''}`);
    this.explanation = message;
    this.#causes = new Map(details?.causes?.map((cause) => [cause.reason, cause.message ?? message]));
  }

  /** What the server said about one kind of cause, if it named that kind. */
  findCause(reason: 'DisruptionBudget' | 'NamespaceTerminating'): string | undefined {
    return this.#causes.get(reason);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof KubeError && statuses.includes(error.status);
}

/** What an admission webhook or policy said, if it was one of those that refused the request or could not be asked. */
export function findAdmissionRefusal(error: unknown): string | undefined {
  const isAdmission = /admission webhook|failed calling webhook|ValidatingAdmissionPolicy/i;
  return error instanceof KubeError && isAdmission.test(error.explanation) ? error.explanation : undefined;
}

/** Undefined in place of the given refusals, for callers to whom they are answers. */
export async function ignoreStatus<Result>(statuses: number[], pending: Promise<Result>): Promise<Result | undefined> {
  try {
    return await pending;
  } catch (error) {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  }
}

function parseStatus(body: string): z.output<typeof statusSchema> {
  try {
    return statusSchema.parse(JSON.parse(body));
  } catch {
    // An overloaded server, or a proxy before it, answers in plain text.
    return { message: shorten(body.trim(), 300) };
  }
}
