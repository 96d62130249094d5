import { CurfewError, invalid, orNothing } from '../../protocol/errors';
import type { Target } from '../../protocol/target';
import { type Channel, channelOf, type Channels } from '../channel';
import { firstWord, quoted } from './catalog';
import type { ParsedCall } from './matcher';

/** The request that makes the call `TARGET ACTION`. */
export function requestFor(text: string, targets: Target[], channels: Channels) {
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
  const channel = channelOf(target, channels);
  return { target, channel, params: channel.paramsOf(action, target) };
}

/** Reads `TARGET ACTION`, where the action has no wildcard. `headers` are for a channel whose calls have them. */
export function parseCall(
  text: string,
  targets: Target[],
  channels: Channels,
  headers: string[] = [],
): ParsedCall {
  const { target, channel, params } = requestFor(text, targets, channels);
  if (headers.length === 0) return channel.parseCall(params, [target]);
  if (!('headers' in params && Array.isArray(params.headers)))
    throw invalid(`A ${channel.labels.heading.toLowerCase()} has no headers.`, 'Leave them out.');
  return channel.parseCall({ ...params, headers: params.headers.concat(headers) }, [target]);
}

/** Undefined if no call can be spelled that way. */
export function tryParseAction(action: string, target: Target, channel: Channel): ParsedCall | undefined {
  return orNothing(() => channel.parseCall(channel.paramsOf(action, target), [target]));
}
