/** A call to the local broker, without loading commander or ws: they would cost more than the call. */
import { parseArgs } from 'node:util';
import { connect } from '../sdk/connect';
import { bodyOf, httpCall, sshCall } from './calls';
import { Cli } from './cli';

const common = {
  grant: { type: 'string' },
  timeout: { type: 'string' },
  'no-wait': { type: 'boolean' },
  json: { type: 'boolean' },
} as const;
const forHttp = {
  ...common,
  header: { type: 'string', short: 'H', multiple: true },
  data: { type: 'string', short: 'd' },
  output: { type: 'string', short: 'o' },
  silent: { type: 'boolean', short: 's' },
  'show-error': { type: 'boolean', short: 'S' },
  location: { type: 'boolean', short: 'L' },
} as const;

/** Undefined for any other command line, which the whole program then runs or explains. */
export function quickCall([command, ...args]: string[]): Promise<void> | undefined {
  const { CURFEW_URL, CURFEW_TOKEN_FILE } = process.env;
  if ((command !== 'http' && command !== 'ssh') || CURFEW_URL || CURFEW_TOKEN_FILE) return undefined;
  const parsed = parse(args, command === 'http' ? forHttp : common);
  if (!parsed) return undefined;
  const { grant, json, 'no-wait': noWait, timeout, output, header: headers, data } = parsed.values;
  const words = parsed.positionals;
  if (command === 'http' && data === undefined && words.length === 1 && words[0]?.includes('/'))
    words.unshift('GET');
  const [first, second, ...more] = words;
  if (first === undefined || second === undefined || more.length > 0) return undefined;
  const cli = new Cli({ json }, connect);
  const options = { grant, timeout, output, wait: !noWait };
  if (command === 'ssh') return cli.run(() => sshCall(cli, first, second, options));
  // Otherwise it may be the value of curl's --json.
  if (![first, second].every((word) => /^[^\s{[@]/.test(word))) return undefined;
  return cli.run(() => httpCall(cli, { method: first, url: second, headers, ...bodyOf(data) }, options));
}

function parse(args: string[], options: typeof common) {
  try {
    const parsed = parseArgs({
      args,
      options: options as typeof forHttp,
      allowPositionals: true,
      tokens: true,
    });
    const names = parsed.tokens.flatMap((token) => (token.kind === 'option' ? token.name : []));
    // parseArgs keeps only the last value of a repeated option.
    const single = names.filter((name: string) => name !== 'header');
    return new Set(single).size === single.length ? parsed : undefined;
  } catch {
    return undefined;
  }
}
