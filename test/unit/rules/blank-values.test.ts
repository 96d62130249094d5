import assert from 'node:assert/strict';
import { stringify } from 'yaml';
import { grantFileKeys } from '../../../server/src/protocol/grant-file';
import { inspectGrantFile, readGrantFile } from '../../../server/src/core/documents/grant-file/read';
import { type InProcess, startInProcess } from '../../support/in-process';
import { catalog, readPreset } from './fixtures';

/** A copy of `value` for each value inside it, with `blank` in that one's place. */
function withEachBlank(value, blank): unknown[] {
  if (typeof value !== 'object') return [];
  return Object.keys(value).flatMap((key) =>
    [blank, ...withEachBlank(value[key], blank)].map((inner) =>
      Object.assign(structuredClone(value), { [key]: inner }),
    ),
  );
}

describe('a blank value', () => {
  const read = (text: string) => readGrantFile(text, catalog, 0);

  const blanks = ['', '# later', '~', 'null', 'NULL', '""', "' '", '|', '[~]', '\n  -'];
  const blankLines = (key: string) => [...blanks.map((blank) => `${key}: ${blank}`), `? ${key}`];
  const limitKeys = ['max_calls', 'rate'];

  for (const key of limitKeys) {
    it(`is an error for ${key} in a grant file`, () => {
      const message = new RegExp(`^Line [23]: .*${key} has no value`);
      for (const line of blankLines(key))
        assert.throws(
          () => read(`allow: ops GET /a\n${line}\n`),
          { reason: 'invalid_request', message },
          line,
        );
    });
  }

  for (const key of Object.keys(grantFileKeys).filter((key) => !limitKeys.includes(key))) {
    it(`for ${key} in a grant file is read as absent, with a warning`, () => {
      const rule = `${key === 'allow' ? 'ask' : 'allow'}: ops GET /a\n`;
      for (const line of blankLines(key)) {
        assert.deepEqual(read(`${rule}${line}\n`), read(rule), line);
        const { problems } = inspectGrantFile(`${rule}${line}\n`, catalog, 0);
        assert.ok(
          problems.some(({ message }) => message.includes(`${key} has no value`)),
          line,
        );
      }
    });
  }

  it('is an error as null in JSON, and as an empty list where one value belongs', () => {
    for (const max_calls of [null, []]) {
      const text = JSON.stringify({ allow: ['ops GET /a'], max_calls });
      assert.throws(() => read(text), { message: /max_calls has no value/ });
    }
  });

  it('is not what an empty list of rules is', () => {
    assert.deepEqual(read('allow: ops GET /a\nask: []\n').ask, []);
  });

  it('is an error anywhere in a preset', () => {
    const preset = {
      ...{ name: 'a-read', summary: 'Read a', class: 'read', sudo: false },
      parameters: { unit: { kind: 'name', words: 'of $', default: 'a', suffix: '.service' } },
      commands: [
        {
          ...{ program: 'a', flags: ['-v'], options: { '-u': '$unit' }, required: ['-u'] },
          operands: { each: '<name>', min: 1, max: 2 },
        },
      ],
    };
    readPreset(stringify(preset));
    for (const broken of [null, ''].flatMap((blank) => withEachBlank(preset, blank)))
      assert.throws(() => readPreset(stringify(broken)), { reason: 'invalid_request' }, stringify(broken));
  });

  describe('in a request to the broker', () => {
    let world: InProcess;
    before(async () => {
      world = await startInProcess();
      await world.addTarget('ops', { url: 'https://ops.example.internal' });
    });
    after(() => world.close());

    const allow = ['ops GET /a'];
    for (const [method, params] of Object.entries({
      'grant/request': {
        task: 'a',
        purpose: 'a',
        duration: '5m',
        allow,
        max_calls: 5,
        rate: '5/min',
        wait_ms: 0,
      },
      'role/set': { name: 'a', allow, unattended: { max_duration: '5m', max_calls: 5 } },
      'settings/set': { max_grant: '1h' },
      'retention/set': {
        classes: { action: { period: '400d', purpose: 'a', owner: 'a' } },
        owners: { holds: 'a' },
        cadences: { deletion: '1d', verification: '1d', checkpoint_export: '1h' },
      },
    })) {
      it(`is an error anywhere in ${method}`, async () => {
        const send = (given) => world.person.request(method as 'role/set', given);
        for (const broken of [null, '', ' '].flatMap((blank) => withEachBlank(params, blank)))
          await assert.rejects(send(broken), { reason: 'invalid_request' }, JSON.stringify(broken));
        await send(params);
      });
    }
  });
});
