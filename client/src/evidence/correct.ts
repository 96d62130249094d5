import { invalid } from '../../../server/src/protocol/errors';
import type { LogRecord } from '../../../server/src/protocol/methods/log';
import { fieldsOf } from '../../../server/src/protocol/record-schema';
import type { Broker } from '../broker/broker';
import { choose, type KeyedItem } from '../commands/choose';
import { ask, confirm } from '../ui/prompts';
import { textOf } from './scopes';

const title = 'Correct a Record';

export function askForRecord(): Promise<number> {
  const check = (answer: string) => (/^\d{1,15}$/.test(answer) ? undefined : 'Give a whole number.');
  return ask({ title, prompt: 'The record’s number, as the timeline shows it.', check }).then(Number);
}

export async function correctRecord(broker: Broker, record: LogRecord): Promise<void> {
  const { seq } = record;
  if (record.kind === 'erased') throw invalid(`Record ${seq} has been erased, so it cannot be corrected.`);
  const field = await choose(title, 'field', choicesIn(record));
  const reading = await ask({ title, prompt: `What should ${field} read?` });
  const reason = await ask({ title, prompt: 'Why?' });
  await confirm(
    `Correct ${field} in record ${seq}?`,
    `It should read: ${reading}\nReason: ${reason}\n\nThe record stays as it is. Every view and export shows both, with your name.`,
    'Add Correction',
  );
  await broker.request('log/correct', { seq, field, reading, reason });
}

/** The fields that it has, with what they read now. A protected one is named and not shown. */
function choicesIn(record: LogRecord): KeyedItem[] {
  const declared = fieldsOf(record.kind) ?? [];
  const main = [...declared.map(({ field }) => field), 'time'].filter((key) => record[key] !== undefined);
  const hidden = declared.filter(
    (each) => each.class === 'protected' && record.concealed.includes('protected'),
  );
  return [
    ...main.map((key) => ({
      key,
      label: key,
      description: (textOf(record[key]) ?? JSON.stringify(record[key])).slice(0, 200),
    })),
    ...hidden.map(({ field: key }) => ({ key, label: key })),
  ];
}
