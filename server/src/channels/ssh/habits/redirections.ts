import type { Redirection } from 'unbash';
import { NotPlain } from '../../shell-words';

/** Those that touch no file, each with a spelling that every POSIX shell reads alike. To dash, `&>` starts a job. */
const spellings = new Map([
  ['2>&1', '2>&1'],
  ['>&2', '>&2'],
  ['>/dev/null', '>/dev/null'],
  ['2>/dev/null', '2>/dev/null'],
  ['&>/dev/null', '>/dev/null 2>&1'],
  ['>&/dev/null', '>/dev/null 2>&1'],
  ['</dev/null', '</dev/null'],
]);

/** Starts with a space, unless it is empty. Throws `NotPlain`. */
export function printRedirections(redirections: readonly Redirection[]): string {
  if (redirections.length > 10) throw new NotPlain('over 10 redirections in a row', 'Use fewer.');
  return redirections.map((redirection) => ` ${printOne(redirection)}`).join('');
}

function printOne(redirection: Redirection): string {
  if (redirection.type !== 'Redirect')
    throw new NotPlain('a here-document', 'Send the text as stdin, under a rule with [stdin].');
  const { descriptor, operator, target } = redirection;
  const from = descriptor?.type === 'FileDescriptorVariable' ? descriptor.name : (descriptor?.value ?? '');
  const text = `${from}${operator}${target?.value ?? ''}`.replace(/^1(?=>)|^0(?=<)/, '').replace('>>', '>');
  const spelling = spellings.get(text);
  if (spelling) return spelling;
  if (operator === '<')
    throw new NotPlain('input from a file', 'Give the file as an argument, or pipe it from cat.');
  throw new NotPlain(
    'a redirection other than to /dev/null, 2>&1 or >&2',
    'Leave it out: the output comes back in the result.',
  );
}
