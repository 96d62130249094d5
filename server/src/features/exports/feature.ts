import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { queryOf, recordView } from '../../fronts/rpc/handlers/log';
import type { Feature, Handlers, Started } from '../feature';
import { annotations, type Books } from '../retention/books';
import { Auditor } from './auditor';
import type { Context } from './context';
import { Exporter } from './exporter';
import { OutletBook } from './outlets/book';
import { Streams } from './outlets/streams';
import { Witnesses } from './outlets/witnesses';
import type { exportMethods } from './protocol/methods';
import type { Integrity } from './protocol/schema';
import { everyMinute } from './schedule';

export function exportsFeature(books: Books): Feature {
  const outlets = new OutletBook();
  return { projections: [outlets], start: (parts) => start(contextOf(parts, books), outlets) };
}

function contextOf(parts: BrokerParts, books: Books): Context {
  return {
    ...parts,
    books,
    view: (entry) => ({ ...recordView(entry), ...annotations(books, entry) }),
    queryOf: (filter) => queryOf(filter, parts.clock.now()),
    changed: () => parts.watchers.changed(),
  };
}

function start(context: Context, outlets: OutletBook): Started {
  const exporter = new Exporter(context);
  const auditor = new Auditor(context);
  const witnesses = new Witnesses(context, outlets);
  const streams = new Streams(context, outlets);
  const timers = [() => auditor.verifyIfDue(), () => witnesses.sendIfDue()].map((check) =>
    everyMinute(context.clock, check, context.report),
  );
  const integrity = (): Integrity => ({
    verifying: auditor.verifying,
    verdict: auditor.verdict,
    witnesses: witnesses.list(),
    streams: streams.list(),
  });

  const handlers: Handlers<typeof exportMethods> = {
    'export/open': (params, session) => exporter.open(session, session.person, params),
    'export/read': (params, session) => exporter.read(session, params.export),

    'audit/verify': () => auditor.verify(),
    'audit/status': () => auditor.ready.then(() => ({ ...integrity(), failures: auditor.failures })),

    'witness/add': (spec, { person }) => witnesses.add(person, spec),
    'witness/remove': ({ name }, { person }) => witnesses.remove(person, name).then(() => ({})),
    'witness/list': () => ({ witnesses: witnesses.list() }),
    'witness/send': () => witnesses.send().then(() => ({ witnesses: witnesses.list() })),

    'stream/add'(spec, session) {
      // A stream reads the ledger.
      session.admit('audit');
      return streams.add(session.person, spec);
    },
    'stream/remove': ({ name }, { person }) => streams.remove(person, name).then(() => ({})),
    'stream/list': () => ({ streams: streams.list() }),
  };

  return {
    handlers,
    overview: () => ({ integrity: integrity() }),
    problems: () => [auditor, witnesses, streams].flatMap((part) => part.problems()),
    async close() {
      for (const cancel of timers) cancel();
      await Promise.all([auditor.close(), witnesses.close(), streams.close()]);
    },
  };
}
