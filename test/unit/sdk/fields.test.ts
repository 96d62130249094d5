import fc from 'fast-check';
import assert from 'node:assert/strict';
import { readJson, written } from '../../../server/src/sdk/fields/json';
import { outline } from '../../../server/src/sdk/fields/notes';
import { pickText } from '../../../server/src/sdk/fields/output';
import { parsePaths } from '../../../server/src/sdk/fields/paths';

const pods = JSON.stringify(
  {
    metadata: { continue: '' },
    items: [
      { metadata: { name: 'a', labels: { 'app.io/name': 'x' } }, ports: [1, 2, 3], status: { phase: 'Up' } },
      { metadata: { name: 'b', labels: {} }, ports: [], status: null },
    ],
  },
  null,
  2,
);
const picked = (text: string, ...fields: string[]) => pickText({ text }, parsePaths(fields));

describe('picking fields from JSON', () => {
  const names = { items: [{ metadata: { name: 'a' } }, { metadata: { name: 'b' } }] };
  const label = { items: [{ metadata: { labels: { 'app.io/name': 'x' } } }, {}] };
  for (const [path, expected] of Object.entries({
    'items[].metadata.name': names,
    '.items[]?.metadata.name?': names,
    '{.items[*].metadata.name}': names,
    '$.items[*].metadata.name': names,
    'items.metadata.name': names,
    '.["items"].[].metadata.name': names,
    'items[0].status.*': { items: [{ status: { phase: 'Up' } }] },
    'items[].metadata.labels["app.io/name"]': label,
    'items[].metadata.labels."app.io/name"': label,
    'items[].metadata.labels.app\\.io/name': label,
    'items[0].ports[-1]': { items: [{ ports: [3] }] },
    'items[].ports[:2]': { items: [{ ports: [1, 2] }, { ports: [] }] },
    'items[-2:-1].ports[1:]': { items: [{ ports: [2, 3] }] },
    'items[].status.phase, items[].metadata.name': {
      items: [{ metadata: { name: 'a' }, status: { phase: 'Up' } }, { metadata: { name: 'b' } }],
    },
    '.': JSON.parse(pods),
  })) {
    it(`reads ${path}`, () => {
      const { text, error } = picked(pods, path);
      assert.deepEqual([JSON.parse(text), error], [expected, undefined]);
    });
  }

  it('refuses what is no path, and too many', () => {
    for (const path of [
      '.items[] | .name',
      'items[?(@.a=="b")]',
      '..name',
      'items[',
      'map(.a)',
      '{a,b}',
      'a.',
      ' ,',
    ])
      assert.throws(() => parsePaths([path]), { reason: 'invalid_request' }, path);
    assert.throws(() => parsePaths(Array<string>(33).fill('a')), /1 to 32/);
  });

  it('keeps numbers and strings as they were written, and an item on each line', () => {
    const { text } = picked(
      '[{"id": 12345678901234567891, "x": 1}, {"id": 1.50e3}, {"\\u0069d": "\\u0041"}]',
      'id',
    );
    assert.equal(text, '[\n{"id":12345678901234567891},\n{"id":1.50e3},\n{"\\u0069d":"\\u0041"}\n]\n');
  });

  it('gives a line for each line of JSON, and of a running call leaves out an unfinished one', () => {
    const lines = '{"a":1,"b":2}\n{"b":3}\n{"a":4}\n';
    assert.equal(picked(lines, 'a').text, '{"a":1}\n{}\n{"a":4}\n');
    for (const end of ['{"a":tr', '{"a":"x y', '{"a":12', '{'])
      assert.equal(
        pickText({ text: lines + end, running: true }, parsePaths(['a'])).text,
        '{"a":1}\n{}\n{"a":4}\n',
      );
  });

  it('names a path that matches nothing, and shows what is there', () => {
    const some = picked(pods, 'items[].metadata.nme', 'items[].status.phase');
    assert.equal(some.error, 'Nothing matches items[].metadata.nme.');
    assert.equal(some.outline![0], 'items[].metadata has name, labels');
    assert.match(some.text, /"Up"/);
    for (const path of [
      'item',
      'items[2]',
      'items[].ports[].number',
      'items[].metadata.name.first',
      'metadata[0]',
    ]) {
      const { text, error, outline: shown } = picked(pods, path);
      assert.deepEqual([text, error, shown!.length > 0], ['', `Nothing matches ${path}.`, true]);
    }
  });

  it('takes an empty list as an answer', () => {
    assert.deepEqual(picked('{"items":[]}', 'items[].name'), { text: '{"items":[]}\n', paging: [] });
    assert.deepEqual(picked('{"items":null}', 'items[].name'), { text: '{"items":null}\n', paging: [] });
    assert.deepEqual(picked('{"labels":{}}', 'labels.*'), { text: '{"labels":{}}\n', paging: [] });
    assert.match(picked('{"status":null}', 'status.phase').error!, /Nothing matches/);
  });

  it('does not repeat a long name in the notes, however much lies below it', () => {
    const text = `${`{"${'n'.repeat(10_000)}":`.repeat(100)}{"next":1}${'}'.repeat(100)}`;
    assert.ok(JSON.stringify(picked(text, 'a')).length < 1000);
  });

  it('keeps what leads to the next page, or says that the answer is incomplete', () => {
    const page = { pageInfo: { hasNextPage: true, endCursor: 'Y3Vy' }, nodes: [{ id: 1, next: 'no' }] };
    const text = JSON.stringify({ data: { issues: page }, errors: [{ message: 'Slow' }], warnings: [] });
    assert.deepEqual(picked(text, 'data.issues.nodes[].id').paging, [
      'data.issues.pageInfo.hasNextPage: true',
      'data.issues.pageInfo.endCursor: "Y3Vy"',
      'errors: [{"message":"Slow"}]',
    ]);
  });

  it('refuses output that is cut, unfinished, not JSON or past a limit', () => {
    assert.throws(() => pickText({ text: pods, cut: 1 }, parsePaths(['items'])), /middle/);
    for (const text of [
      '',
      pods.slice(0, -1),
      `${pods}\nError: gone`,
      '<html>',
      '{"a":01}',
      '{"a" 1}',
      '[1,]',
    ])
      assert.throws(() => picked(text, 'items'), /The output is not/, text);
    for (const text of ['['.repeat(100_000), `[${'1,'.repeat(2_000_000)}1]`])
      assert.throws(() => picked(text, 'a'), { reason: 'too_large' });
  });

  it('reads any JSON as JSON.parse does, and outlines it in paths that match', () => {
    fc.assert(
      fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (value) => {
        const text = JSON.stringify(value, null, 1);
        const values = readJson(text);
        assert.equal(written(values[0]), JSON.stringify(value));
        for (const line of outline(values))
          assert.equal(picked(text, line.split(' has ')[0]).error, undefined, line);
      }),
      { seed: 482 },
    );
  });
});
