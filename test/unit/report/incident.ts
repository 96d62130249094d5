import assert from 'node:assert/strict';
import type { Params } from '../../../server/src/protocol/methods';
import { streamExport } from '../../../server/src/sdk/export';
import { eventually } from '../../support/eventually';
import { startHttpsServer } from '../../support/https-server';
import { startInProcess } from '../../support/in-process';

export const rules = {
  allow: ['billing GET /invoices/{id}', 'billing GET /broken', 'billing GET /slow'],
  ask: ['billing POST /invoices/{id}/void', 'billing POST /slow'],
};

export type Incident = Awaited<ReturnType<typeof startIncident>>;

/** A broker with the target `billing`, where `/broken` fails and `/slow` never answers. */
export async function startIncident() {
  const server = await startHttpsServer(
    ({ path }, response) => {
      if (path === '/broken') response.statusCode = 503;
      if (path !== '/slow') response.end('planted-customer-data');
    },
    { plain: true },
  );
  const broker = await startInProcess();
  await broker.addTarget('billing', server);
  const { person } = broker;
  const agent = broker.agent();

  /** `action` is a method and a path. A call that needs approval answers at once. */
  function call(
    grant: string | undefined,
    action: string,
    more: Partial<Params<'call/http'>> = {},
    by = agent,
  ) {
    const [method, path] = action.split(' ');
    return by.request('call/http', {
      grant,
      method,
      url: server.url + path,
      wait_for_approval: false,
      ...more,
    });
  }

  return {
    ...{ ...broker, server, call, first: agent },
    open: (terms: Params<'grant/request'> = {}, by = agent) => broker.grant(by, { ...rules, ...terms }),
    /** Makes a call that asks, approves it, and waits for its result. */
    async approved(grant: string, action: string) {
      const { call: id } = await call(grant, action);
      await broker.approve(id);
      await eventually(async () => assert.ok((await broker.log({ call: id, kind: ['call_result'] }))[0]));
      return id;
    },
    async end(grant: string, reason?: string) {
      await person.request('grant/revoke', { grant, reason });
      assert.ok((await person.request('grant/show', { grant })).closure);
    },
    report: (more: Partial<Params<'task/report'>> = {}) =>
      person.request('task/report', { task: 'INC-482', ...more }),
    closure: async (grant: string) => (await person.request('grant/report', { grant })).markdown,
    async bundle(selection: Partial<Params<'export/open'>>) {
      let file = '';
      await streamExport(person, { format: 'bundle', ...selection }, (text) => (file += text));
      return file;
    },
    async stop() {
      await server.stop();
      await broker.close();
      assert.deepEqual(broker.reported, []);
    },
  };
}

/** What is under a `##` heading. */
export const under = (markdown: string, heading: string) =>
  markdown.split(/^## /m).find((part) => part.startsWith(`${heading}\n`)) ?? '';

/** The cells of each row in the tables under a heading, with no backticks. */
export const rowsUnder = (markdown: string, heading: string) =>
  (under(markdown, heading).match(/^\| \d.*/gm) ?? []).map((row) =>
    row.replaceAll('`', '').slice(2, -2).split(' | '),
  );

/** The summary's facts by label, as a reader sees them, from Markdown or from a bundle. */
export function summaryIn(page: string): Record<string, string> {
  const facts = page.startsWith('#')
    ? under(page, 'Summary').matchAll(/^- \*\*(.+?):\*\* (.*)/gm)
    : /<h2>Summary<\/h2>.*?<\/dl>/.exec(page)![0].matchAll(/<dt>(.*?)<\/dt> <dd>(.*?)<\/dd>/g);
  return Object.fromEntries([...facts].map(([, label, text]) => [label, text.replace(/`|<\/?bdi>/g, '')]));
}
