import { join } from 'node:path';
import { type Clock, isoTime } from '../../platform/clock';
import { type Files, syncFolder } from '../../platform/files';
import { CurfewError } from '../../protocol/errors';

/** What makes a store. The launcher that agents were pointed at stays, as does whatever else is there. */
const ofStore =
  /^(store\.json|approver\.json|vault\.json|broker\.log|cache|markers|ledger(\.next|\.reserve|-\d{8}T\d{6}Z-[0-9a-f]{8})?)$/;

/** Moves a store, or what is left of one, into a new folder inside `home`. The caller holds its lock. */
export async function setAside(home: string, { files, clock }: { files: Files; clock: Clock }) {
  const names = (await files.readdir(home)).filter((name) => ofStore.test(name));
  if (names.length === 0) {
    throw new CurfewError('not_set_up', `There is no store in ${home}.`, 'Run `curfew init`.');
  }
  const keptAt = join(home, `set-aside-${isoTime(clock.now()).replace(/[-:.]/g, '')}`);
  await files.mkdir(keptAt, { mode: 0o700 });
  // Once store.json has gone, no broker starts on the rest.
  names.sort((a, b) => Number(b === 'store.json') - Number(a === 'store.json'));
  for (const name of names) await files.rename(join(home, name), join(keptAt, name));
  await syncFolder(files, keptAt);
  await syncFolder(files, home);
  return { kept_at: keptAt };
}
