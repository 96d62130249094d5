/** What adding and removing a witness and a stream have in common. */
import { newId } from '../../../platform/ids';
import { CurfewError, messageOf } from '../../../protocol/errors';
import type { Event } from '../../../protocol/events';
import { redact } from '../../../core/rules';
import type { Context } from '../context';
import type { OutletSecrets } from './definition';

type Noun = 'witness' | 'stream';

const mostOutlets = 16;

export function expectRoom(noun: Noun, saved: Map<string, unknown>, name: string): void {
  const hint = `See: curfew audit ${noun} list`;
  if (saved.has(name))
    throw new CurfewError('already_exists', `There is a ${noun} named ${name} already.`, hint);
  if (saved.size >= mostOutlets)
    throw new CurfewError('too_large', `There are ${mostOutlets} already.`, hint);
}

export function named<T>(noun: Noun, saved: Map<string, T>, name: string): T {
  const found = saved.get(name);
  if (found) return found;
  throw new CurfewError('not_found', `There is no ${noun} named ${name}.`, `See: curfew audit ${noun} list`);
}

/** Puts the secrets in the vault, then records the event that names their entry. */
export async function save(
  { vault, recorder, report }: Context,
  secrets: OutletSecrets,
  event: (secret: string) => Event,
) {
  const secret = newId('outlet');
  await vault.put(secret, JSON.stringify(secrets));
  await recorder.record(event(secret)).catch(async (error: unknown) => {
    await vault.remove(secret).catch(report);
    throw error;
  });
}

/** Fit for the ledger. */
export function troubleText(error: unknown): string {
  return redact(messageOf(error)).slice(0, 500);
}

export function unreachable(noun: Noun, error: unknown): CurfewError {
  const message = `The ${noun} was not added. ${troubleText(error)}`;
  return new CurfewError('target_unreachable', message, 'Mend that, and add it again.');
}
