import assert from 'node:assert/strict';
import { closeSync, openSync, readdirSync, readFileSync, statSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { StoredRecord } from '../../server/src/verify/envelope';
import { formatLine, journalLines, withoutPadding } from '../../server/src/verify/journal';

/** Edits the records of a ledger's last journal, and makes each line's check right again. */
export function editJournal(dir: string, edit: (records: StoredRecord[]) => unknown) {
  const name = readdirSync(dir).findLast((name) => name.endsWith('.journal'));
  assert.ok(name, `${dir} has no journal`);
  const records = [...journalLines(withoutPadding(readFileSync(join(dir, name))))].map(
    ({ record }) => record!,
  );
  edit(records);
  writeFileSync(join(dir, name), Buffer.concat(records.map((record) => formatLine(0, record))));
}

/** Changes one bit of a record's main part, in a ledger that has never been sealed. */
export function damageRecord(dir: string, seq: number) {
  editJournal(dir, (records) => (records[seq].parts[0]![20] ^= 1));
}

/** Changes one byte of a record's envelope where it lies, in a journal or a segment, as a failing disk would. */
export function flipByte(dir: string, seq: number) {
  for (const name of readdirSync(dir).filter((name) => /\.(journal|sqlite)$/.test(name))) {
    const at = readFileSync(join(dir, name)).indexOf(`"seq":${seq},"time":"`);
    if (at < 0) continue;
    const file = openSync(join(dir, name), 'r+');
    writeSync(file, '1', at + `"seq":${seq},"time":"`.length);
    closeSync(file);
    return;
  }
  assert.fail(`${dir} has no record ${seq}`);
}

/** Every file below `dir`, by its path from there. */
export function filesIn(dir: string) {
  const names = readdirSync(dir, { recursive: true, encoding: 'utf8' }).sort();
  const files = names.filter((name) => statSync(join(dir, name)).isFile());
  return new Map(files.map((name) => [name, readFileSync(join(dir, name))]));
}
