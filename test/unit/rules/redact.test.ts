import assert from 'node:assert/strict';
import { redact } from '../../../server/src/core/rules';

describe('pattern redaction', () => {
  const key = ['BEGIN', 'END'].map((edge) => `-----${edge} OPENSSH PRIVATE KEY-----`);
  const random = 'aB3'.repeat(12);

  // Each `§` is where the secret goes, and where the mask must be.
  for (const [text, secret] of [
    ['postgres://app:§@db/orders', 'p@ss:w0rd'],
    ['redis://:§@cache', 'hunter2'],
    ["curl -H 'Authorization: §' /a", 'Basic YTpi'],
    ['Set-Cookie: §\nnext', 'a=b; c=d'],
    ['sent Bearer § twice', 'abc123def456'],
    ['PGPASSWORD=§ psql', 'hunter2'],
    ['AWS_SECRET_ACCESS_KEY = §', 'a/b+c'],
    ['SECRET_KEY_BASE=§ rails', 'abc'],
    ['{"client_secret": §, "id": 7}', '"a \\" b"'],
    ['X-Api-Key: §', 'abc'],
    ['/a?access_token=§&page=2', 'abc'],
    ['/a?X-Amz-Signature=§&b', 'abcdef'],
    ['/blob?sig=§&b', 'abc%3D'],
    ['tool --db-password § --force', "'a b'"],
    ['tool --password=§ --force', 'a,b'],
    ['mysql -u root -p§ orders', 'hunter2'],
    ['sshpass -p § ssh a', 'hunter2'],
    ['redis-cli -h a -a § ping', 'hunter2'],
    ['curl -s -u me:§ /a', 'hunter2'],
    ['ALTER USER a WITH PASSWORD §;', "'hunter2'"],
    ['before § after', key.join('\nabc\n')],
    ['cut short: §', `${key[0]}\nabc`],
    ['bad key §.', `AKIA${'A7'.repeat(8)}`],
    ['got § back', `eyJ${random}.${random}.${random}`],
    ...['ghp_', 'glpat-', 'xoxb-', 'sk_live_', 'sk-'].map((prefix) => ['use § here', prefix + random]),
  ]) {
    it(`masks the secret in ${JSON.stringify(text)}`, () => {
      const masked = text.replace('§', '[redacted]');
      assert.equal(redact(text.replace('§', secret)), masked);
      assert.equal(redact(masked), masked);
    });
  }

  for (const text of [
    'commit 9fceb02d0ae598e95dc970b74767f19372d61af8',
    'traceparent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01',
    'request 123e4567-e89b-12d3-a456-426614174000, grant 01ARZ3NDEKTSV4RRFFQ69G5FAV',
    'ssh://deploy@worker:22 and https://ops.example:8443/@team',
    'the token expired; the password is wrong; a bearer credential',
    'kubectl logs task-runner-7d9c5b6f4d-x2x9q -p; mkdir -p /a; docker login --password-stdin',
    'max_tokens=100 disk-pressure-controller-manager-7d9c5b6f4d',
    'ops GET /invites/{token}?token={token}&key=*',
  ]) {
    it(`leaves ${text} as it is`, () => assert.equal(redact(text), text));
  }

  it('gets through half a megabyte of near misses, which a quadratic pattern would not', () => {
    for (const piece of [
      'a',
      '-',
      ' ',
      'eyJ',
      '://a:',
      'mysql ',
      '--token',
      'sk-',
      '-----BEGIN ',
      'bearer ',
    ]) {
      const text = piece.repeat(500_000 / piece.length);
      assert.equal(redact(text).length, text.length);
    }
  });
});
