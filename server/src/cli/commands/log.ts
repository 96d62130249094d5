import { once } from 'node:events';
import { Outcome } from '../../protocol/call';
import { invalid } from '../../protocol/errors';
import type { Params } from '../../protocol/methods';
import type { LedgerDamage, LogFilter, LogRecord } from '../../protocol/methods/log';
import type { Requester } from '../../sdk/client';
import { describeGap, describeMatchesIn, describeUnreadable } from '../../words/ledgers';
import { asJson, asText, type Cli, exitCodes } from '../cli';
import { asApprover } from '../login';
import { wholeNumber } from '../options';
import { type CommandGroup, type CurfewCommand, examplesText } from '../program';

interface LogOptions extends LogFilter {
  limit?: number;
  count?: boolean;
  wholeCalls?: boolean;
  reveal?: boolean;
  reason?: string;
  json?: boolean;
}

const pageSize = 1000;

export const logCommands: CommandGroup = (program, cli) => {
  const log = program.subcommand('log', 'print the ledger’s records, oldest first, as JSON Lines');
  withLogFilter(log)
    .option('--whole-calls', 'with --identifier, every record of each call, and so its outcome too')
    .option('--after <seq>', 'only later records; --limit then counts from here', wholeNumber)
    .option('--before <seq>', 'only earlier records', wholeNumber)
    .option('--limit <n>', 'only the latest n', wholeNumber)
    .option('--count', 'print only how many match')
    .option('--reveal', 'add the protected and diagnostic parts; the ledger records that you looked')
    .option('--reason <text>', 'why they are revealed')
    .addHelpText(
      'after',
      `\nOn a terminal, and without --json, each record is a line of text.\n${examplesText('curfew log --task INC-482', 'curfew log --outcome denied --since 2h', "curfew log --call $CALL --reveal --reason 'Postmortem'")}`,
    )
    .action(async ({ limit, count, reveal, reason, wholeCalls, json: _, ...filter }: LogOptions) => {
      const { client } = await asApprover(cli);
      const query = { ...filter, whole_calls: wholeCalls };
      const damage = count
        ? await printCount(cli, client, query)
        : await printRecords(cli, client, query, { limit, reveal, reason });
      if (damage) reportDamage(cli, damage, filter.ledger);
      await mentionEarlierLedgers(cli, client, query);
    });
};

async function printCount(cli: Cli, client: Requester, query: Params<'log/count'>) {
  const counted = await client.request('log/count', query);
  cli.show(counted, String(counted.count));
  return counted.damage;
}

async function printRecords(
  cli: Cli,
  client: Requester,
  query: Params<'log/count'>,
  { limit, reveal, reason }: LogOptions,
) {
  const { ledger } = query;
  const print = cli.json || !process.stdout.isTTY ? asJson : (record: LogRecord) => asText(describe(record));
  let found = false;
  for await (const records of pages(client, query, limit)) {
    found = true;
    if (reveal) await addRevealedParts(client, records, { ledger, reason });
    if (!process.stdout.write(records.map(print).join(''))) await once(process.stdout, 'drain');
  }
  // Reading may have met damage, so this comes last.
  const { damage } = await client.request('log/read', { ledger, limit: 0 });
  if (!found && !cli.json && !damage) cli.note('No record matches.');
  return damage;
}

function reportDamage(cli: Cli, damage: LedgerDamage, earlier: string | undefined): void {
  process.exitCode = exitCodes.failed;
  cli.note([
    `curfew: This ledger has a fault, so the result may not be whole. ${damage.message}`,
    `${describeUnreadable(damage) ?? 'Every record that it has can be read.'} All others were searched.`,
    `hint=See the details with: curfew audit ${earlier === undefined ? 'verify' : 'ledgers'}`,
  ]);
}

/** A search of the current ledger that is silent about the earlier ones would read as "that never happened". */
async function mentionEarlierLedgers(cli: Cli, client: Requester, query: Params<'log/count'>): Promise<void> {
  // Record numbers are those of one ledger.
  if ((query.ledger ?? query.after ?? query.before) !== undefined) return;
  for (const earlier of (await client.request('log/ledgers', {})).ledgers) {
    const [{ name, missing }, gap] = [earlier, describeGap(earlier)];
    const { count } = missing ? { count: 0 } : await client.request('log/count', { ...query, ledger: name });
    if (count > 0) cli.note(`${describeMatchesIn(name, count)} See them with --ledger ${name}`);
    else if (gap) cli.note(gap);
  }
}

export function withLogFilter(command: CurfewCommand): CurfewCommand {
  return command
    .option('--ledger <name>', 'in this earlier ledger, from `curfew audit ledgers`')
    .option('--grant <id>', 'only this grant’s')
    .option('--task <task>', 'only this task’s')
    .option('--run <id>', 'only this run’s')
    .option('--call <id>', 'only this call’s')
    .option('--person <name>', 'as subject, approver or author')
    .option('--target <name>', 'only on this target')
    .repeatable('--kind <kind>', 'such as call_refused')
    .choice('--outcome <outcome>', 'only calls that ended so', Outcome.options)
    .option('--identifier <value>', 'a protected value, such as an invoice id in a path')
    .option('--since <time>', 'a time with a zone, a date, or a duration back from now')
    .option('--until <time>', 'likewise')
    .hook('preAction', () => checkKinds(command.opts<LogFilter>().kind));
}

/** A misspelt kind would match nothing, which reads as "that never happened". */
async function checkKinds(kinds: string[] | undefined): Promise<void> {
  if (!kinds) return;
  const { recordKinds } = await import('../schema.main');
  const unknown = kinds.find((kind) => !recordKinds.includes(kind));
  if (unknown !== undefined)
    throw invalid(
      `No record has the kind ${unknown}.`,
      `The kinds are: ${recordKinds.toSorted().join(', ')}`,
    );
}

/** Stops at the record that was the latest when it began, since revealing adds more. */
async function* pages(
  client: Requester,
  filter: Params<'log/count'>,
  limit = Infinity,
): AsyncGenerator<LogRecord[]> {
  const fromEnd = async (within: typeof filter, offset: number) =>
    (await client.request('log/read', { ...within, newest_first: true, offset, limit: 1 })).records[0]?.seq;
  const last = await fromEnd(filter, 0);
  if (last === undefined) return;
  const bounded = { ...filter, before: last + 1 };
  let after = filter.after ?? (limit === Infinity ? undefined : await fromEnd(bounded, limit));
  for (let left = limit; left > 0 && after !== last;) {
    const { records } = await client.request('log/read', {
      ...bounded,
      after,
      limit: Math.min(left, pageSize),
    });
    if (records.length === 0) return;
    yield records;
    after = records.at(-1)?.seq;
    left -= records.length;
  }
}

async function addRevealedParts(
  client: Requester,
  records: LogRecord[],
  terms: Omit<Params<'log/reveal'>, 'seqs'>,
): Promise<void> {
  const seqs = records.filter(({ concealed }) => concealed.length > 0).map(({ seq }) => seq);
  if (seqs.length === 0) return;
  const revealed = await client.request('log/reveal', { seqs, ...terms });
  const parts = new Map(revealed.records.map((part) => [part.seq, part]));
  for (const record of records) Object.assign(record, parts.get(record.seq));
}

/** The fields that a line of text shows, in this order. */
const shownFields = [
  'task',
  'target',
  'tracker',
  'serial',
  'operation',
  'outcome',
  'status',
  'exit_code',
  'reason',
  'source',
  'probe',
  'outside_rules',
  'approver',
  'by',
  'protected',
  'diagnostic',
  'case',
  'ledger',
  'captured_for',
  'corrections',
  'holds',
];

function describe(record: LogRecord): string {
  const { seq, time, kind } = record;
  const id = [record.call, record.grant, record.run].find((value) => typeof value === 'string');
  const fields = shownFields.flatMap((name) => {
    const value = record[name];
    if (value === undefined) return [];
    return `${name}=${typeof value === 'string' && /^[^\s"]+$/.test(value) ? value : JSON.stringify(value)}`;
  });
  // Swedish writes local time as YYYY-MM-DD HH:MM:SS.
  const local = new Date(time).toLocaleString('sv-SE');
  return [String(seq).padStart(5), local, kind.padEnd(17), ...(id ? [id] : []), ...fields]
    .join(' ')
    .trimEnd();
}
