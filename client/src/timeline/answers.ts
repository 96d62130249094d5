import { LaneFilter } from '../../../server/src/features/timeline/protocol/methods';
import type { Detail, Summary } from '../../../server/src/features/timeline/protocol/page';
import { CurfewError, ignoreReasons } from '../../../server/src/protocol/errors';
import type { LogFilter, LogRecord } from '../../../server/src/protocol/methods/log';
import type { Requester } from '../../../server/src/sdk/client';
import { textOf } from '../evidence/scopes';
import type { Matches } from './matches';

export async function summaryOf(broker: Requester, matches: Matches, limit?: number): Promise<Summary> {
  const [counted, { lanes, count: grants }] = await Promise.all([
    matches.count(),
    laneFilterOf(broker, matches.filter).then((filter) =>
      broker.request('timeline/read', { ...filter, limit }),
    ),
  ]);
  return { ...counted, lanes, grants };
}

/** A search for one call draws that call's grant. */
async function laneFilterOf(broker: Requester, filter: LogFilter): Promise<LaneFilter> {
  const { call, grant = call && textOf((await read(broker, { call }, 1))[0]?.grant) } = filter;
  return LaneFilter.parse({ ...filter, grant });
}

export async function recordAt(broker: Requester, seq: number): Promise<LogRecord> {
  const [record] = await read(broker, { after: seq - 1, before: seq + 1 }, 1);
  if (!record) throw new CurfewError('not_found', `The ledger has no record ${seq}.`);
  return record;
}

/** A record, with the links of its chain. Retention may have erased any of them. */
export async function detailOf(broker: Requester, seq: number): Promise<Detail> {
  const record = await recordAt(broker, seq);
  const [grantId, runId, callId] = [record.grant, record.run, record.call].map(textOf);
  const [grant, started, call] = await Promise.all([
    grantId ? broker.request('grant/show', { grant: grantId }).catch(ifUnknown) : undefined,
    runId ? read(broker, { run: runId, kind: ['run_started'] }, 1) : [],
    callId ? read(broker, { call: callId }, 20) : [],
  ]);
  return { record, grant, call, run: started[0] };
}

async function read(broker: Requester, filter: LogFilter, limit: number): Promise<LogRecord[]> {
  return (await broker.request('log/read', { ...filter, limit })).records;
}

/** A refusal's record has whatever grant id the agent gave. */
const ifUnknown = ignoreReasons('grant_unknown', 'invalid_request');
