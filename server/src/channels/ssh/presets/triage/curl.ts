/** GET and HEAD requests to the rule's URLs. Nothing here follows a redirect, sends a body, or reads or writes a file. */
import type { PresetCommand } from '../../../../protocol/preset';
import type { Kind } from '../kinds';
import { listed, taking } from './notation';

export const curlKinds: [string, Kind][] = [
  [
    '<curl-report>',
    {
      // `@file` reads the format from a file, and since curl 8.3 `%output{file}` writes to one.
      accepts: (text) => !/^@|%output/i.test(text),
      example: '%{http_code}',
      words: 'a format with no @file or %output',
    },
  ],
  [
    '<curl-header>',
    {
      // Others could choose another site, method or user.
      accepts: (text) =>
        /^(accept(-encoding|-language)?|cache-control|content-type|user-agent|x-request-id): *[ -~]*$/i.test(
          text,
        ),
      example: 'Accept: */*',
      words: 'an Accept, Cache-Control, Content-Type, User-Agent or X-Request-Id header',
    },
  ],
  [
    '<curl-query>',
    {
      // `name@file` reads a file, and a key such as `_method` may change the method.
      accepts: (text) => /^\w(?![^=]*method)[\w[\]-]*=/i.test(text),
      example: 'a=1',
      words: 'name=value',
    },
  ],
];

const flags =
  listed(`-s --silent, -S --show-error, -f --fail, --fail-with-body, -i --include, -I --head, -v --verbose,
  -k --insecure, -g --globoff, -N --no-buffer, -4 --ipv4, -6 --ipv6, --compressed, --http1.1, --http2,
  --no-progress-meter, --no-keepalive, --retry-connrefused`);

const options = {
  ...taking('<decimal>', '-m --max-time, --connect-timeout, --retry, --retry-delay, --retry-max-time'),
  ...taking(['/dev/null', '-'], '-o --output, -D --dump-header'),
  '-X --request': ['GET', 'HEAD'],
  '-w --write-out': '<curl-report>',
  '-H --header': '<curl-header>',
  '-A --user-agent': '<object>',
};
const operands = { each: '$url', min: 1 };

export const curl: PresetCommand[] = [
  { program: 'curl', flags, options, operands },
  // With `-G`, the data goes in the query.
  {
    program: 'curl',
    flags: [...flags, '-G --get'],
    options: { ...options, '--data-urlencode': '<curl-query>' },
    required: ['-G'],
    operands,
  },
];
