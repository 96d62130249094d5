/** The flags that `curfew http` shares with curl, and the request that they make. */
import { Option } from 'commander';
import { invalid } from '../protocol/errors';
import { bodyOf, type HttpRequest } from './calls';
import { readText } from './input';
import type { CurfewCommand } from './program';

export interface CurlOptions {
  request?: string;
  query?: string[];
  header?: string[];
  userAgent?: string;
  get?: boolean;
  head?: boolean;
  include?: boolean;
  fail?: boolean;
  writeOut?: string;
  maxTime?: string;
  output?: string;
}

const dataFlags = {
  '-d, --data <body>': 'the body, @FILE, or @- for standard input; several are joined by &',
  '--data-binary <body>': 'the same',
  '--data-raw <body>': 'the same, and @ names no file',
  '--data-urlencode <name=value>': 'the same, with the value encoded; also name@FILE',
  '--data-json <body>': 'a JSON body, with its Content-Type; --json before {, [ or @ is the same',
};

/** A part of the body, with the long name of its flag. */
type Data = [flag: string, value: string];

/** What Curfew does anyway. */
const alwaysOn = [
  '-s, --silent',
  '-S, --show-error',
  '-L, --location',
  '-g, --globoff',
  '-N, --no-buffer',
  '--compressed',
  '--fail-with-body',
];

/** Why each cannot be honoured. None of their values is ever shown. */
const refused: [flags: string[], hint: string][] = [
  [
    ['-k, --insecure', '--cacert <file>'],
    'Curfew always checks the certificate. An approver can give the target a CA with --ca-file.',
  ],
  [
    [
      '-u, --user <login>',
      '-n, --netrc',
      '-b, --cookie <data>',
      '-c, --cookie-jar <file>',
      '-E, --cert <file>',
      '--key <file>',
      '--oauth2-bearer <token>',
    ],
    'Leave it out: Curfew adds the credential and keeps the cookies.',
  ],
  [
    ['-x, --proxy <url>', '--resolve <address>', '--connect-to <address>', '--unix-socket <path>'],
    'The target says how it is reached.',
  ],
  [
    ['-F, --form <field>', '-T, --upload-file <file>'],
    'Send a file with --data-binary @FILE, and a method and Content-Type.',
  ],
  [['-v, --verbose', '-D, --dump-header <file>'], '-i prints the status and headers.'],
  [['--connect-timeout <seconds>'], '-m limits the whole call.'],
  [['--retry <count>'], 'Curfew never repeats a call by itself.'],
  [['-O, --remote-name'], 'Name the file with -o.'],
];

/** Returns the list that will hold the body's parts, in the order in which they are given. */
export function withCurlOptions(command: CurfewCommand): Data[] {
  const data: Data[] = [];
  command
    .optionsGroup('As in curl:')
    .option('-X, --request <method>', 'the method')
    .repeatable('-H, --header <header>', '"Name: value"')
    .option('-A, --user-agent <name>', 'the User-Agent header');
  for (const [flags, description] of Object.entries(dataFlags)) {
    const option = new Option(flags, description);
    command.addOption(option.argParser((value) => (data.push([option.name(), value]), data)));
  }
  command
    .option('-G, --get', 'put the data in the URL’s query')
    .option('-I, --head', 'send HEAD, and print the status and headers')
    .option('-i, --include', 'print the status and headers before the body')
    .option('-f, --fail', 'print and save no body if the status is an error')
    .option('-w, --write-out <format>', 'print this at the end, such as %{http_code}')
    .exclusive('-m, --max-time <seconds>', 'as --timeout', 'timeout')
    .option('-o, --output <file>', 'save the response’s body');
  for (const flags of alwaysOn) command.option(flags, 'changes nothing');
  for (const [all, hint] of refused) {
    for (const option of all.map((flags) => new Option(flags).hideHelp())) {
      command.addOption(option).on(`option:${option.name()}`, () => {
        throw invalid(
          `curfew http does not take ${option.flags.replace(/ <.*/, '').replace(', ', ' or ')}.`,
          hint,
        );
      });
    }
  }
  command.optionsGroup('Options:');
  return data;
}

/** Curfew's `--json` takes no value, and curl's does. No method or URL starts as a JSON body or its file does. */
export function withCurlJson(words: string[]): string[] {
  if (words.find((word) => word !== '--json') !== 'http') return words;
  return words.map((word, at) =>
    word === '--json' && /^\s*[{[@]/.test(words[at + 1] ?? '') ? '--data-json' : word,
  );
}

export function timeoutOf({ maxTime }: CurlOptions): string | undefined {
  if (maxTime === undefined) return undefined;
  if (/^\d*\.?\d+$/.test(maxTime)) return `${Math.ceil(Number(maxTime))}s`;
  throw invalid('-m takes a number of seconds.', 'For a duration such as 5m, use --timeout.');
}

/** `words` are `[METHOD] URL`. */
export async function requestOf(words: string[], options: CurlOptions, data: Data[]): Promise<HttpRequest> {
  const [url, named] = words.toReversed();
  if (url === undefined || (named === undefined && /^(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/.test(url)))
    throw invalid('There is no URL.', 'Write it as: curfew http [METHOD] URL');
  const { request, head, get, query, header = [], userAgent } = options;
  const methods = new Set(
    [named, request, head ? 'HEAD' : undefined].flatMap((one) => one?.toUpperCase() ?? []),
  );
  if (methods.size > 1)
    throw invalid('The method is given twice.', 'Give one of METHOD, -X and -I, and one URL.');
  if (head && !get && data.length > 0)
    throw invalid('-I sends no body.', 'Add -G to put the data in the query.');
  const [method = data.length > 0 && !get ? 'POST' : 'GET'] = methods;

  const isJson = data.some(([flag]) => flag === 'data-json');
  // `curfew http -d BODY METHOD URL` sends no type, and programs may rely on that.
  const isForm = data.length > 0 && !get && (named === undefined || data.some(([flag]) => flag !== 'data'));
  const implied = {
    'User-Agent': userAgent,
    'Content-Type': isJson ? 'application/json' : isForm && 'application/x-www-form-urlencoded',
    Accept: isJson && 'application/json',
  };
  const isGiven = (name: string) =>
    header.some((line) => line.toLowerCase().startsWith(`${name.toLowerCase()}:`));
  const headers = [
    ...header,
    ...Object.entries(implied).flatMap(([name, value]) =>
      value && !isGiven(name) ? `${name}: ${value}` : [],
    ),
  ];

  const [first] = data;
  const call = { method, url, query, headers };
  if (!first) return call;
  if (data.length === 1 && !get && namesFile(first)) return { ...call, ...bodyOf(first[1]) };
  const joined = (await Promise.all(data.map(partOf))).join(isJson ? '' : '&');
  if (!get) return { ...call, body: joined };
  const [address = ''] = url.split('#', 1);
  return { ...call, url: `${address}${address.includes('?') ? '&' : '?'}${joined}` };
}

const namesFile = ([flag, value]: Data) =>
  value.startsWith('@') && flag !== 'data-raw' && flag !== 'data-urlencode';

async function partOf([flag, value]: Data): Promise<string> {
  if (namesFile([flag, value]))
    throw invalid(
      '-d @FILE cannot be joined with other data, or used with -G.',
      'Put the whole body in one file.',
    );
  if (flag !== 'data-urlencode') return value;
  const [, name, mark, content = value] =
    /^([^=]*)(=)(.*)$/s.exec(value) ?? /^([^@]*)(@)(.*)$/s.exec(value) ?? [];
  const encoded = encodeURIComponent(mark === '@' ? await readText(content) : content);
  return name ? `${name}=${encoded}` : encoded;
}
