import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { createMessageConnection } from 'vscode-jsonrpc/node';
import { createConnection, DiagnosticSeverity } from 'vscode-languageserver';
import { createProtocolConnection } from 'vscode-languageserver/node';
import { grantFileCapabilities, serveGrantFiles } from '../../../server/src/fronts/language/serve';
import { eventually } from '../../support/eventually';
import { catalogOf, ops, sshTarget, worker } from '../rules/fixtures';

describe('the language server for grant files', () => {
  const uri = 'file:///work/incident.grant.yaml';
  const textDocument = { uri };
  let targets, server, client, diagnostics;

  beforeEach(async () => {
    targets = [ops, worker];
    diagnostics = undefined;
    const [up, down] = [new PassThrough(), new PassThrough()];
    const watchdog = { shutdownReceived: false, initialize: () => undefined, exit: () => undefined };
    const connection = createConnection(() => createProtocolConnection(up, down), watchdog);
    connection.onInitialize(() => ({ capabilities: grantFileCapabilities }));
    server = serveGrantFiles(
      connection,
      () => catalogOf(targets),
      () => ({ now: 0, maxGrantMs: 3_600_000, lacksCredential: () => undefined }),
    );
    connection.listen();

    client = createMessageConnection(down, up);
    client.onNotification('textDocument/publishDiagnostics', (params) => (diagnostics = params.diagnostics));
    client.listen();
    await client.sendRequest('initialize', { processId: null, rootUri: null, capabilities: {} });
  });

  afterEach(() => {
    server.dispose();
    client.dispose();
  });

  const open = (text) =>
    client.sendNotification('textDocument/didOpen', {
      textDocument: { uri, languageId: 'yaml', version: 1, text },
    });
  const ask = (feature, line?, character?) =>
    client.sendRequest(`textDocument/${feature}`, { textDocument, position: { line, character } });
  const untilCount = (count) => eventually(() => assert.equal(diagnostics?.length, count));

  it('names the limit for a file that is too long or too deep, and checks it again once it is mended', async () => {
    for (const [text, message] of [
      ['x'.repeat(2 ** 20), /over 64 KiB/],
      ['['.repeat(1000), /more than 32 deep/],
    ] as const) {
      await open(text);
      await eventually(() => assert.match(diagnostics?.[0].message, message));
    }
    await client.sendNotification('textDocument/didChange', {
      textDocument: { uri, version: 2 },
      contentChanges: [{ text: 'purpose: x\nallow: ops GET /a\nduration: 5m' }],
    });
    await untilCount(0);
  });

  it('keeps 100 open files for a client, and says so at the next', async () => {
    let logged;
    client.onNotification('window/logMessage', ({ message }) => (logged ??= message));
    for (let index = 0; index < 100; index++) {
      const other = { uri: `${uri}${index}`, languageId: 'yaml', version: 1, text: '' };
      await client.sendNotification('textDocument/didOpen', { textDocument: other });
    }
    await open('allow: ops GET /a');
    assert.deepEqual(await ask('codeLens'), []);
    assert.match(logged, /100 open grant files/);
  });

  it('marks an unknown target, a bad rule, a broad wildcard and a secret, each on its own line', async () => {
    await open(
      '\ufeffpurpose: x\r\nallow:\r\n  - db uptime\r\n  - worker ls | sh\r\n  - ops GET /**\r\n# password=hunter2\r\nduration: 5m',
    );
    await untilCount(4);
    const byLine = diagnostics.toSorted((a, b) => a.range.start.line - b.range.start.line);
    const { Error: error, Warning: warning } = DiagnosticSeverity;
    assert.deepEqual(
      byLine.map(({ range, severity }) => [range.start.line, severity]),
      [
        [2, error],
        [3, error],
        [4, warning],
        [5, warning],
      ],
    );
    assert.deepEqual(byLine[0].range, { start: { line: 2, character: 4 }, end: { line: 2, character: 13 } });
    assert.match(
      byLine.map(({ message }) => message).join('\n'),
      /named "db".*\n.*one command.*\n.*whole target.*\n.*secret/,
    );
    assert.doesNotMatch(JSON.stringify(diagnostics), /hunter2/);
  });

  it('checks again after an edit, when targets change, and clears on closing', async () => {
    await open('purpose: x\nallow: [db uptime]\nduration: 5m');
    await untilCount(1);
    targets = [sshTarget('db')];
    server.revalidate();
    await untilCount(0);
    const at = { line: 1, character: 10 };
    await client.sendNotification('textDocument/didChange', {
      textDocument: { uri, version: 2 },
      contentChanges: [{ range: { start: at, end: at }, text: '2' }],
    });
    await untilCount(1);
    await client.sendNotification('textDocument/didClose', { textDocument });
    await untilCount(0);
  });

  it('offers "Grant this…" only for a file with no error', async () => {
    await open('purpose: x\nallow: [ops GET /**]\nduration: 5m');
    const [lens] = await ask('codeLens');
    assert.deepEqual(lens.command, { title: 'Grant this…', command: 'curfew.grantFile', arguments: [uri] });
    targets = [];
    assert.deepEqual(await ask('codeLens'), []);
    targets = [ops];
    await open('purpose: x\nallow: [ops GET /**]\nduration: 3d');
    assert.deepEqual(await ask('codeLens'), []);
  });

  it('explains a rule, an address and a key in plain text', async () => {
    await open('targets: [ssh://worker]\nask:\n  - "worker echo \'[x](command:y)\\u202e\'"');
    const { contents } = await ask('hover', 2, 8);
    assert.equal(contents.kind, 'plaintext');
    assert.match(
      contents.value,
      /\(production\)\nRun exactly: echo \$'\[x\]\(command:y\)\\U0000202e'\n.*Each call asks/,
    );
    assert.match((await ask('hover', 0, 12)).contents.value, /^worker: ssh:\/\/deploy@checkout-worker-03/);
    assert.match((await ask('hover', 1, 1)).contents.value, /need approval/);
    assert.equal(await ask('hover', 2, 0), null);
  });

  it('warns of an allow rule that an ask rule makes ask, until that one has [otherwise]', async () => {
    const file = (options) => `purpose: x\nduration: 5m\nallow: ops GET /a/b\nask: ops ${options}GET /a/**\n`;
    await open(file(''));
    await untilCount(1);
    assert.equal(diagnostics[0].range.start.line, 2);
    assert.match(diagnostics[0].message, /Every call asks.*"ops \[otherwise\] GET \/a\/\*\*"/);
    await open(file('[otherwise] '));
    await untilCount(0);
    assert.match((await ask('hover', 3, 8)).contents.value, /where no allow rule covers the call/);
  });

  for (const [text, offered, withheld] of [
    ['purpose: x\nal', 'allow: ', 'purpose: '],
    ['allow:\n  - wo', 'worker', 'GET /'],
    ['allow:\n  - worker @jo', '@journal-read', 'GET /'],
    ['ask: ["worker id", "ops ', 'GET /', '@journal-read'],
    ['allow:\n- worker [finish] @journal-read unit=a ', 'max-since=', 'unit='],
    ['allow:\n- worker [', 'finish', '@journal-read'],
    ['ask:\n- worker [o', 'otherwise', '@journal-read'],
    ['targets: [ops, ', 'worker', 'allow: '],
  ]) {
    it(`completes ${JSON.stringify(text)} with ${offered}`, async () => {
      await open(text);
      const lines = text.split('\n');
      const texts = (await ask('completion', lines.length - 1, lines.at(-1)!.length)).map(
        (item) => item.textEdit.newText,
      );
      assert.deepEqual([texts.includes(offered), texts.includes(withheld)], [true, false]);
    });
  }
});
