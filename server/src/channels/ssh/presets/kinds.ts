/** The `<kind>`s of value that a preset may name. */

interface Kind {
  accepts(text: string): boolean;
  example: string;
  /** For a hint, after "must be". The default is the kind's own name. */
  words?: string;
}

const matching = (pattern: RegExp, example: string, words?: string): Kind => ({
  accepts: (text) => pattern.test(text),
  example,
  words,
});

export const kinds = new Map<string, Kind>([
  ['<number>', matching(/^[+-]?\d{1,12}[KMGkmg]?$/, '1')],
  ['<name>', matching(/^\w[\w.@:-]{0,252}$/, 'probe')],
  ['<text>', matching(/^/, 'probe')],
]);
