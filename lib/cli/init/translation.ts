import type { Flags } from './flags.ts';
import type { Converter, Value } from './values.ts';

interface Origin {
  /** The program, with the namespace and name of its workload. */
  source: string;
  /** A flag, a variable, or what else the program goes by. */
  setting: string;
}

export interface Carried extends Origin {
  /** Its path in the cluster's entry or, with `pool`, in that pool's. */
  key: string;
  pool?: string | undefined;
  value: Value;
}

export interface NotCarried extends Origin {
  why: string;
}

export interface Findings {
  carried: Carried[];
  notCarried: NotCarried[];
}

/** Why flags are not carried over, each with their names. */
export type Explanations = [why: string, names: RegExp][];

/** One program's flags on their way into our keys. A flag's own text is never kept, since it may be a secret. */
export class Translation implements Findings {
  readonly carried: Carried[] = [];
  readonly notCarried: NotCarried[] = [];
  readonly #taken = new Set<string>();

  constructor(
    readonly source: string,
    private readonly flags: Flags,
  ) {}

  has(flag: string): boolean {
    return this.flags.has(flag);
  }

  findLabel(flag: string): string {
    return this.flags.get(flag)?.label ?? `the default of --${flag}`;
  }

  /** Every value of a flag, which the caller now has to carry or leave. */
  takeAll(flag: string): string[] {
    this.#taken.add(flag);
    return this.flags.get(flag)?.values ?? [];
  }

  /** A flag's value. One that cannot be read is listed, and counts as not given. */
  take(flag: string, { expects, convert }: Converter): ReturnType<Converter['convert']> {
    const text = this.takeAll(flag).at(-1);
    if (text === undefined) return undefined;
    const converted = convert(text);
    const why = text.includes('$(') ? 'its value comes from where init cannot read it' : `its value is not ${expects}`;
    if (!converted) this.leave(this.findLabel(flag), why);
    return converted;
  }

  carryFlag(flag: string, key: string, converter: Converter): void {
    const converted = this.take(flag, converter);
    if (!converted) return;
    this.carry(this.findLabel(flag), key, converted.value);
    if (converted.isNearest)
      this.leave(
        this.findLabel(flag),
        `${key} does not go as far, and is the nearest that it can be, ${converted.value}`,
      );
  }

  carry(setting: string, key: string, value: Value, pool?: string): void {
    this.carried.push({ source: this.source, setting, key, pool, value });
  }

  leave(setting: string, why: string): void {
    this.notCarried.push({ source: this.source, setting, why });
  }

  /** Lists the flags that nothing has taken. */
  leaveRest(explanations: Explanations): void {
    for (const [name, { label }] of this.flags) {
      if (this.#taken.has(name)) continue;
      this.leave(label, explanations.find(([, names]) => names.test(name))?.[0] ?? 'there is no counterpart');
    }
  }
}
