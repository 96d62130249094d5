import type { Sent } from '../sender';
import type { Refusal } from '../grants/refusals';
import type { Clock } from '../../platform/clock';
import { within } from '../../platform/wait';

/** Never reaches the agent: the call is sent again after the look. */
const lookFirst: Refusal = { reason: 'internal', hint: 'The call had to wait for its tracker.' };

/**
 * Sends a call once its tracker has had a fresh look, if it needs one. If the look ends the grant, the
 * gate's check at the moment of sending refuses the call. `send` must also heed `objection` at that moment.
 */
export async function afterFreshLook(
  look: () => Promise<void> | undefined,
  { clock, signal }: { clock: Clock; signal: AbortSignal },
  send: (objection: () => Refusal | undefined) => Promise<Sent | Refusal>,
): Promise<Sent | Refusal> {
  const wait = () => {
    const looking = look();
    return looking && within(clock, looking, { signal });
  };
  await wait();
  // The machine may sleep while the call connects or queues in its channel. Nothing has been sent then.
  const sent = await send(() => look()?.catch(() => undefined) && lookFirst);
  if (sent !== lookFirst) return sent;
  await wait();
  return send(() => undefined);
}
