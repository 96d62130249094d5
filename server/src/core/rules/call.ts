import { CurfewError, invalid, orNothing } from '../../protocol/errors';
import type { Target } from '../../protocol/target';
import { firstWord, quoted } from './catalog';
import { parseHttpCall, type HttpCall } from '../../channels/http/rules/call';
import type { Header } from '../../channels/http/rules/headers';
import { parseSshCall, type SshCall } from '../../channels/ssh/rules/call';

export type ParsedCall = HttpCall | SshCall;

/** Reads `TARGET ACTION`, where the action is a command or `METHOD /path [action=Name]`, with no wildcard. */
export function parseCall(text: string, targets: Target[]): ParsedCall {
  const [name, action] = firstWord(text);
  if (action === '') throw invalid('A call is a target, then an action.', 'Write it as: ops GET /status.');
  const target = targets.find((candidate) => candidate.name === name);
  if (!target) {
    const names = targets.map((candidate) => candidate.name).join(', ');
    throw new CurfewError(
      'out_of_scope',
      `${quoted(name)} is not among the targets.`,
      `Use one of: ${names}.`,
    );
  }
  return parseAction(action, target);
}

/** Undefined if no call can be spelled that way. */
export function tryParseAction(action: string, target: Target): ParsedCall | undefined {
  return orNothing(() => parseAction(action, target));
}

function parseAction(action: string, target: Target): ParsedCall {
  if (target.endpoint.channel === 'ssh')
    return parseSshCall({ target: target.name, command: action }, [target]);
  const [method, afterMethod] = firstWord(action);
  const [address, rest] = firstWord(afterMethod);
  const apiAction = /^action=([\w.]+)\s*$/.exec(rest)?.[1];
  if (address === '' || (rest !== '' && !apiAction)) {
    throw invalid(
      'An HTTP call is a method, then a path.',
      'Write it as: GET /status. A space in it is %20.',
    );
  }
  const headers: Header[] = apiAction?.includes('.') ? [['X-Amz-Target', apiAction]] : [];
  const query =
    apiAction && headers.length === 0 ? `${address.includes('?') ? '&' : '?'}Action=${apiAction}` : '';
  return parseHttpCall({ method, url: address + query, headers }, [target]);
}
