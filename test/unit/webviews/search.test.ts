import assert from 'node:assert/strict';
import type { BrokerReader } from '../../../server/src/features/timeline/protocol/page';
import { Feed, shownRows } from '../../../webviews/src/timeline/feed';
import { Finder } from '../../../webviews/src/timeline/finder';
import { detailOf } from '../../../webviews/src/timeline/inspector';
import { type Filters, noFilters, queryOf, term } from '../../../webviews/src/timeline/query';
import { cutOf, readingOf } from '../../../webviews/src/timeline/reading';
import { Revealed } from '../../../webviews/src/timeline/revealed';
import { rowWords } from '../../../webviews/src/timeline/row-words';
import { callOf, rawRows, type Row, rowOf } from '../../../webviews/src/timeline/rows';
import { moment } from '../../../webviews/src/timeline/time';
import { eventually } from '../../support/eventually';
import { minute, rig } from '../grants/rig';

const local = (time: string) => Date.parse(`2031-04-${time}`);
const now = local('18T12:25');
const query = (search: string, more: Partial<Filters> = {}, at = now) =>
  queryOf({ ...noFilters, search, ...more }, at);

describe('the timeline’s search box', () => {
  it('reads fields, quoted values and words, and passes over a field that is still being typed', () => {
    const read = query('Task:"a \\"b\\"" ssh://host "two words" run:');
    assert.deepEqual([read.fields, read.words], [{ task: 'a "b"' }, ['ssh://host', 'two words']]);
    assert.equal(readingOf(read), 'Rows with “ssh://host” and “two words” · whose task is “a "b"”');
    for (const value of ['a "b" \\', 'task:x']) {
      assert.deepEqual(query(term('task', value)).fields, { task: value });
      assert.deepEqual(query(term(undefined, value)).words, [value]);
    }
  });

  it('refuses what it cannot read, and says why', () => {
    const words = Array.from({ length: 13 }, (_, place) => `w${place}`).join(' ');
    assert.throws(() => query('x'.repeat(2001)), /over 2,000 characters/);
    assert.throws(() => query(words), /over 12 words/);
    assert.throws(() => query('outcome:fine'), /no outcome “fine”/);
    assert.match(readingOf(query('status:500')), /status: is not a field/);
    assert.throws(() => query('task:a task:b'), /task: twice/);
    for (const time of ['25:00', '12:60', '13pm', '12', 'noon', '2031-02-30T12:00'])
      assert.throws(() => query(`since:${time}`), /is not a time/, time);
  });

  for (const [search, since, until] of [
    ['since:12:18', '18T12:18'],
    ['since:9:05:30', '18T09:05:30'],
    ['since:23:50', '17T23:50'],
    ['since:"12:18 PM"', '18T12:18'],
    ['since:3pm', '17T15:00'],
    ['since:12am', '18T00:00'],
    ['since:2h', '18T10:25'],
    ['since:yesterday until:today', '17T00:00', '18T00:00'],
    ['since:2031-04-02', '02T00:00'],
    ['since:2031-04-02T08:15 until:9:00', '02T08:15', '02T09:00'],
    ['since:23:50 until:0:10', '17T23:50', '18T00:10'],
    ['until:13:00', undefined, '18T13:00'],
  ]) {
    it(`${search} is in the zone that the rows are shown in`, () => {
      assert.deepEqual(query(search!).period, { since: since && local(since), until: until && local(until) });
    });
  }

  it('a typed time, the menu and a drag each narrow the others', () => {
    const lastHour = { length: 'Last hour', chosenAt: now } as const;
    assert.equal(query('since:12:18', lastHour).period.since, local('18T12:18'));
    assert.equal(query('since:8:00', lastHour).period.since, local('18T11:25'));
    const picked = [{ since: local('18T12:00'), until: local('18T12:20') }];
    assert.deepEqual(query('since:12:18', { picked }).period, { ...picked[0], since: local('18T12:18') });
  });
});

describe('the timeline during an erasure', () => {
  it('reads a record again once the pass is over, since its part outlasts the announcement', async () => {
    const kinds = ['erasure'];
    let concealed = ['protected'];
    const request = (method: string, { kind, after }: { kind?: string[]; after?: number }) =>
      Promise.resolve(
        method === 'log/count'
          ? { count: kinds.filter((each) => kind?.includes(each)).length }
          : { records: after === undefined ? [{ seq: 1, kind: 'certificate_issued', concealed }] : [] },
      );
    const broker = { request } as BrokerReader;
    const finder = new Finder(broker, new Revealed(broker));
    const shown = async () => (await finder.find(query(''), 1000)).rows[0].lead.concealed;
    assert.deepEqual(await shown(), ['protected']);
    concealed = [];
    kinds.push('retention_ran');
    assert.deepEqual(await shown(), []);
  });
});

describe('the timeline’s rows', () => {
  const at = rig();
  let revealed: Revealed;
  let finder: Finder;
  beforeEach(() => (finder = new Finder(at.broker.person, (revealed = new Revealed(at.broker.person)))));

  const ask = (search: string, more?: Partial<Filters>) => query(search, more, at.broker.clock.now());
  const find = (search: string, more?: Partial<Filters>, depth = 10_000) =>
    finder.find(ask(search, more), depth);
  function lineOf(row: Row) {
    const { call, badges, result } = rowWords(row);
    return [revealed.textOf(row) ?? call?.operation, ...badges.map(({ text }) => text), result].join(' | ');
  }
  /** The calls that a search finds, oldest first. */
  const calls = async (search: string, more?: Partial<Filters>) =>
    (await find(search, more)).rows
      .filter(({ lead }) => callOf(lead))
      .map(lineOf)
      .reverse();

  const read = 'GET /invoices/{id} | OK · 200';
  const customer = 'GET /customers/{id} | OK · 200';
  const voided = 'POST /invoices/{id}/void | Write | Approved | OK · 200';
  const refused = 'DELETE … | Refused · out of scope';
  async function incident() {
    const allow = ['ops GET /invoices/{id}', 'ops GET /customers/{id}'];
    const grant = await at.grant({ allow, ask: ['ops POST /invoices/{id}/void'] });
    await at.call(grant, 'GET /invoices/in_123');
    await at.call(grant, 'GET /customers/cus_9');
    const { call } = await at.call(grant, 'POST /invoices/in_123/void');
    await at.broker.approve(call);
    await at.agent.request('request/wait', { id: call });
    // Its path's words are protected identifiers, since no rule has a template for it.
    await at.call(grant, 'DELETE /customers/void');
    return grant;
  }

  it('a call has one row with its outcome, from the moment that it waits', async () => {
    const grant = await incident();
    assert.deepEqual(await calls(''), [read, customer, voided, refused]);
    const { call } = await at.call(grant, 'POST /invoices/in_124/void');
    const [waiting] = (await find('')).rows;
    assert.deepEqual([waiting.lead.call, waiting.lead.kind], [call, 'call_held']);
    await at.broker.approver.deny(await at.broker.person.request('request/show', { id: call }));
    const { rows } = await find('');
    assert.deepEqual(
      [rows[0].seq, lineOf(rows[0])],
      [waiting.seq, 'POST /invoices/{id}/void | Denied · on-call'],
    );
    assert.equal(rawRows(rows).length, (await at.broker.log()).length);
  });

  it('writes are listed in the order in which they were sent, and not asked for', async () => {
    const grant = await at.grant({ ask: ['ops POST /first', 'ops POST /second'] });
    const held = [await at.call(grant, 'POST /second'), await at.call(grant, 'POST /first')];
    for (const { call } of held.reverse()) {
      await at.broker.approve(call);
      await at.agent.request('request/wait', { id: call });
    }
    assert.match((await calls('')).join(), /first.*second/);
  });

  it('outcome: takes the words that the list shows, and agent: a part of a name', async () => {
    const grant = await incident();
    await at.server.stop();
    await at.call(grant, 'GET /invoices/in_9');
    assert.deepEqual(await calls('outcome:Failed'), ['GET /invoices/{id} | Transport error']);
    assert.deepEqual(await calls('outcome:refused agent:AGE'), [refused]);
    assert.deepEqual(await calls('agent:other'), []);
  });

  it('a revealed URL shows that it had a query, and is found by an id as it was typed', async () => {
    const grant = await at.grant({ allow: ['ops GET /customers/{id}', 'ops GET /search?kind=*'] });
    for (const path of ['/customers/Zo%C3%AB%20M?q=refund', '/search?kind=a', '/search?kind=a&q=refund'])
      await at.call(grant, `GET ${path}`);
    await revealed.reveal(revealed.hiddenIn((await find('')).rows).flat(), undefined);
    assert.deepEqual(
      (await calls('')).map((line) => line.split(' | ')[0]),
      ['GET /customers/Zo%C3%AB%20M?…', 'GET /search?kind=a', 'GET /search?kind=a&…'],
    );
    assert.equal((await calls('zoë')).length, 1);
  });

  it('a closure’s probes are in the row of its proof', async () => {
    const grant = await incident();
    await at.broker.person.request('grant/revoke', { grant });
    await eventually(async () => assert.ok((await at.show(grant)).closure));
    const [proof] = (await find(`grant:${grant}`)).rows;
    assert.deepEqual([rowWords(proof).title, proof.records.length], ['End proved', 2]);
    assert.equal((await calls('')).length, 4);
  });

  it('a word matches every row that shows it and every call that has it as an id, in any order', async () => {
    await incident();
    assert.deepEqual(await calls('void'), [voided, refused]);
    assert.deepEqual(await calls('customers'), [customer, refused]);
    for (const search of ['void in_123', 'in_123 VOID', 'write', 'approved inc-482'])
      assert.deepEqual(await calls(search), [voided], search);
    assert.deepEqual(await calls('"out of scope"'), [refused]);
    for (const row of (await find('')).rows) {
      const { title, about, result, call } = rowWords(row);
      const shown = [
        moment(row.time),
        title,
        about,
        result,
        call?.target,
        row.lead.task,
        row.lead.actor,
      ].join(' ');
      for (const word of shown.split(' ').filter((each) => /\w/.test(each)))
        assert.ok(
          (await find(term(undefined, word))).rows.some(({ seq }) => seq === row.seq),
          word,
        );
    }
  });

  it('a call that any filter finds comes with its outcome', async () => {
    const grant = await incident();
    for (const search of ['in_123', 'identifier:in_123', 'identifier:in_123 outcome:ok person:on-call'])
      assert.deepEqual(await calls(search, { kind: 'Calls' }), [read, voided], search);
    finder = new Finder(at.broker.person, revealed);
    assert.deepEqual(await calls('outcome:ok in_123'), [read, voided]);
    assert.deepEqual(await calls('outcome:ok'), [read, customer, voided]);
    assert.deepEqual(await calls('identifier:in_123 outcome:denied'), []);
    for (const kind of ['Writes', 'Approvals'] as const)
      assert.deepEqual(await calls('in_123', { kind }), [voided]);
    assert.deepEqual(await calls('', { kind: 'Refusals' }), [refused]);
    assert.deepEqual(await calls('', { kind: 'Failures' }), []);

    at.broker.clock.advance(minute);
    const since = at.broker.clock.now();
    const { call } = await at.call(grant, 'POST /invoices/in_124/void');
    const picked = [{ since, until: since + 1000 }];
    assert.equal((await find('', { picked })).rows[0].lead.kind, 'call_held');
    at.broker.clock.advance(minute);
    await at.broker.approve(call);
    await at.agent.request('request/wait', { id: call });
    assert.deepEqual(await calls('', { picked }), [voided]);
  });

  it('a search that is typed before its record exists finds it when it comes', async () => {
    for (const search of ['in_123', 'INC-482', 'identifier:cus_9']) assert.deepEqual(await calls(search), []);
    assert.deepEqual(await calls('in_123'), []);
    await incident();
    assert.deepEqual(await calls('in_123'), [read, voided]);
  });

  it('one Reveal, recorded once, shows every row’s URL, and only then is part of one searched', async () => {
    await incident();
    assert.deepEqual(await calls('in_1'), []);
    await revealed.reveal(revealed.hiddenIn((await find('')).rows).flat(), undefined);
    assert.deepEqual(
      (await calls('')).map((line) => line.split(' | ')[0]),
      [
        'GET /invoices/in_123',
        'GET /customers/cus_9',
        'POST /invoices/in_123/void',
        'DELETE /customers/void',
      ],
    );
    assert.equal((await at.broker.log({ kind: ['protected_revealed'] })).length, 1);
    assert.equal((await calls('in_1')).length, 2);
    revealed.hide();
    assert.deepEqual(await calls('in_1'), []);
  });

  it('a Reveal of more than fits in an answer marks what it cut, and an agent may not ask for one', async () => {
    const grant = await incident();
    await at.call(grant, `GET /invoices/${'x'.repeat(4000)}`);
    const [{ seq }] = await at.broker.log({ kind: ['call_intent'], newest_first: true } as never);
    const reveal = async (count: number) =>
      (await at.broker.person.request('timeline/reveal', { seqs: new Array(count).fill(seq) })).records[0];
    assert.equal((await reveal(1)).cut, undefined);
    const { cut, protected: start } = await reveal(10_000);
    assert.ok(cut && /^GET \/invoices\/x{100,200}$/.test(String(start?.submitted)));
    await assert.rejects(at.agent.request('timeline/reveal', { seqs: [seq] }), { reason: 'not_permitted' });
  });

  it('a case finds what its hold covers, and a row shows a later correction', async () => {
    await incident();
    await assert.rejects(find('case:SEC-1'), /no hold in force/);
    const { calls: ids } = shownRows({ ...(await find('in_123')), query: ask('in_123') } as never);
    const hold = { case: 'SEC-1', selector: { calls: ids }, authority: 'Counsel', review: '30d' };
    assert.equal((await at.broker.person.request('hold/place', hold)).records, 6);
    assert.deepEqual(await calls('case:SEC-1'), [read, voided]);
    assert.deepEqual(await calls('case:SEC-1 void'), [voided]);

    const { seq } = (await find('')).rows.find(({ lead }) => lead.call)!;
    await at.broker.person.request('log/correct', { seq, field: 'task', reading: 'INC-9', reason: 'Typo' });
    assert.deepEqual(await calls('INC-9'), [refused]);
  });

  it('past what it has read, it finds whole values and says so, and with few rows it reads on', async function () {
    this.timeout(120_000);
    await incident();
    at.broker.clock.advance(minute);
    const busy = await at.grant({ task: 'OPS-1' });
    for (let round = 0; round < 26; round++)
      await Promise.all(Array.from({ length: 20 }, () => at.call(busy)));
    const count = async (search: string, depth: number) => {
      const found = await find(search, {}, depth);
      return [
        found.rows.filter(({ lead }) => lead.call).length,
        cutOf({ ...found, query: ask(search) } as never),
      ];
    };
    for (const [search, expected] of [
      ['INC-482', 4],
      ['in_123', 2],
      ['invoi', 0],
    ] as const) {
      const [found, cut] = await count(search, 1000);
      assert.equal(found, expected, search);
      assert.match(String(cut), /^Before .*, only whole ids, .* were searched/);
    }
    for (let round = 0; round < 26; round++)
      await Promise.all(Array.from({ length: 20 }, () => at.call(busy)));
    finder = new Finder(at.broker.person, revealed);
    assert.match(String((await count('OPS-1', 1000))[1]), /Matches before .* are not all listed/);
    assert.deepEqual(await count('invoi', 10_000), [2, undefined]);
    assert.deepEqual(await count('', 10_000), [1044, undefined]);

    const feed = new Feed(at.broker.person, revealed, () => undefined, 1000);
    feed.show(ask('', { kind: 'Writes' }));
    await eventually(() => assert.equal(feed.isBusy, false));
    assert.deepEqual([feed.view!.rows.map(lineOf), feed.view!.cutAt], [[voided], undefined]);
  });

  it('a call that may still be running says so, and so does the proof of its grant’s end', () => {
    const [result, proof] = [
      { kind: 'call_result', call: 'c', outcome: 'cancelled', remote: 'may_still_run' },
      {
        kind: 'grant_closed',
        closure: { verified: true, calls_succeeded: 0, proofs: [], in_flight: [{ remote: 'may_still_run' }] },
      },
    ].map((record) => rowWords(rowOf(record as never)));
    assert.deepEqual([result.title, result.tone], ['May still be running', 'alarm']);
    assert.deepEqual([proof.result, proof.tone], ['1 may still be running', 'alarm']);
  });

  it('a search for a call draws its grant alone, and a refusal for an unknown grant still has a detail', async () => {
    const [grant] = [await at.grant(), await at.grant()];
    const { call } = await at.call(grant);
    const broker: BrokerReader = at.broker.person;
    const feed = new Feed(broker, revealed, () => undefined);
    for (const search of [call, `call:${call}`]) {
      feed.show(ask(search));
      await eventually(() => assert.equal(feed.isBusy, false));
      assert.deepEqual([feed.problem, ...feed.view!.lanes.map((lane) => lane.grant)], [undefined, grant]);
    }
    await at.call('made-up');
    await at.call('token=a '.repeat(8));
    feed.show(ask('refused'));
    await eventually(() => assert.equal(feed.isBusy, false));
    assert.deepEqual([feed.problem, feed.view!.rows.length], [undefined, 2]);
    const { seq } = (await at.broker.log({ kind: ['call_refused'] }))[0];
    const detail = await detailOf(broker, seq);
    assert.deepEqual([detail.lane, detail.call.length, detail.run?.kind], [undefined, 1, 'run_started']);
  });
});
