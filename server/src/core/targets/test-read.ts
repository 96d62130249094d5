import { CurfewError, invalid } from '../../protocol/errors';
import type { Target } from '../../protocol/target';
import type { Channel } from '../channel';
import { redact } from '../rules';
import { marksOn } from '../rules/marks';

/**
 * The call with which a connection test reads `path`. No grant covers it, so it must be a plain read within the
 * target, and one that no mark forbids or classes as a change.
 */
export function testRead(path: string, target: Target, channel: Channel) {
  if (!channel.readOfPath)
    throw invalid(`${channel.title} targets have no paths.`, 'Leave the path out: the test logs in.');
  const call = channel.parseCall(channel.paramsOf(channel.readOfPath(path), target), [target]);
  if (call.uncoverable) throw invalid(call.uncoverable);
  const refuse = (why: string) => new CurfewError('not_permitted', why, 'Test with a path that only reads.');
  for (const part of call.parts) {
    const { never, certainClass = part.ownClass(), possibleClass = 'read' } = marksOn(part, target, channel);
    if (never) throw refuse(`An approver marked "${never.action}" as never on ${target.name}.`);
    if (certainClass !== 'read' || possibleClass !== 'read')
      throw refuse(`That path may change something on ${target.name}.`);
  }
  return { action: channel.matcher.ready(call, [], target).action, logged: redact(call.facts.submitted) };
}
