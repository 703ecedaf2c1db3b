import { InputError } from '../primitives/errors.ts';
import { toPrintable } from '../text/printable.ts';

export interface Problem {
  line: number;
  /** Empty when the problem is with the file as a whole. */
  key: string;
  message: string;
  suggestion: string;
}

export class ConfigError extends InputError {
  override readonly name = 'ConfigError';

  constructor(
    readonly file: string,
    readonly problems: Problem[],
  ) {
    const lines = problems.map(({ line, key, message, suggestion }) =>
      toPrintable(`${file}:${line}: ${key || 'The file'} ${message}. ${suggestion}`),
    );
    super(lines.join('\n'));
  }
}
