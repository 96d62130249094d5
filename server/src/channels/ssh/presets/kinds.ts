/** The `<kind>`s of value that a preset may name. */
import { scriptKinds } from './scripts';
import { systemFile } from './system-files';
import { dockerKinds } from './triage/containers';
import { curlKinds } from './triage/curl';
import { kubectlKinds } from './triage/kubectl';
import { psKinds } from './triage/ps';

export interface Kind {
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
  ['<decimal>', matching(/^\d{1,9}(\.\d{1,9})?$/, '1', 'a number')],
  ['<id>', matching(/^[\da-f]{32}$/, '0'.repeat(32), 'an id of 32 hex digits')],
  ['<clock-time>', matching(/^\d\d:\d\d(:\d\d)?$/, '12:00:00', 'a time such as 12:00:00')],
  ['<host>', matching(/^[\w:][\w.:-]{0,252}$/, 'localhost', 'a host name or address')],
  // Programs put such a name in a URL, where `..` leads to another kind of object.
  ['<object>', matching(/^(?!.*\.\.)\w[\w.@:/-]{0,252}$/, 'probe', 'a name')],
  ['<revision>', matching(/^\w[\w./~^-]{0,252}$/, 'HEAD', 'a revision or a path')],
  ['<package>', matching(/^[\w*][\w.+:*-]{0,252}$/, 'probe', 'a name')],
  // No program takes it for a flag, nor find for a file or the end of `-exec`.
  ['<pattern>', matching(/^(?![-+;]|.*\{\})./s, 'probe', 'a pattern')],
  ['<journal-match>', matching(/^[A-Z\d_]+=/, '_PID=1', 'FIELD=value')],
  // `%G` has git run gpg.
  ['<git-format>', matching(/^(?!-|.*%[-+ ]?G)./s, 'oneline', 'a format with no %G')],
  // Neither a key, such as `net.ipv4.tcp_fastopen_key`, nor a branch of the settings that holds one.
  [
    '<kernel-setting>',
    matching(
      /^(?!.*(_key|_secret)$|net(\.ipv4|\.ipv6(\.conf(\.[\w-]+)?)?)?$)\w+(\.[\w-]+)*$/,
      'vm.swappiness',
      "a setting's name, with no value",
    ),
  ],
  [
    '<socket-address>',
    matching(/^(?=.)[46]?(tcp|udp)?(@[\w.-]+)?(:[\w,-]+)?$/i, ':80', 'an address such as TCP:80'),
  ],
  ['<system-file>', systemFile],
  ...scriptKinds,
  ...curlKinds,
  ...dockerKinds,
  ...kubectlKinds,
  ...psKinds,
]);
