/** The story's end: an auditor with a copy of the ledger, and nothing else. */
import { execFile } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { DemoFolders, Narrator } from './narrator';

/** Of what `curfew audit verify --json` prints. */
interface VerifyOutput {
  ok: boolean;
  records_checked: number;
  first_bad_seq: number | null;
  message: string | null;
}

export async function playAudit(narrator: Narrator, place: DemoFolders) {
  const copy = join(place.folder, 'copy');
  const verify = () =>
    new Promise<string>((resolve) => {
      const words = [join(place.dist, 'curfew.js'), 'audit', 'verify', copy, '--json'];
      const env = { ...process.env, CURFEW_HOME: join(place.folder, 'no-store') };
      execFile(process.execPath, words, { env }, (_, stdout) => resolve(stdout));
    }).then((text) => JSON.parse(text) as VerifyOutput);

  await narrator.step('Anyone can check the record, with no secret key and no broker.');
  cpSync(join(place.home, 'ledger'), copy, { recursive: true });
  await narrator.act('you', 'curfew audit verify, on a copy of the ledger');
  const whole = await verify();
  if (!whole.ok) throw new Error(`The ledger does not verify: ${whole.message ?? ''}`);
  narrator.result('good', `valid: ${whole.records_checked} records, chained and signed`);

  const seq = Math.floor(whole.records_checked / 2);
  await narrator.act('you', `Change one byte of record ${seq}, and verify again.`);
  changeByte(copy, seq);
  const changed = await verify();
  if (changed.first_bad_seq !== seq) throw new Error('The changed record was not found.');
  narrator.result('bad', `broken at record ${seq}`, changed.message ?? '');
  return { records_checked: whole.records_checked, first_bad_seq: changed.first_bad_seq };
}

/** A ledger this young is in journals, which have a line for each record. */
function changeByte(ledger: string, seq: number): void {
  for (const name of readdirSync(ledger).filter((each) => each.endsWith('.journal'))) {
    const journal = readFileSync(join(ledger, name));
    const at = journal.indexOf(`"seq":${seq},`);
    if (at < 0) continue;
    journal.write('3', journal.indexOf('"time":"', at) + '"time":"'.length);
    writeFileSync(join(ledger, name), journal);
  }
}
