import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { bodyOf, useRig } from './rig';
import type { Auth } from '../../../../server/src/protocol/channel';

const base64 = (text: string) => Buffer.from(text).toString('base64');
const key = 'q7Lm2VbN4hT8wYc0';
const header = (name: string, value: string): Auth => ({ kind: 'header', name, secret: { value } });
const bearer = (value: string): Auth => ({ kind: 'bearer', secret: { value } });
const authorization = (value: string) => header('Authorization', value);

const settings = {
  region: 'eu-west-1',
  locale: 'en-US',
  lang: 'zh-Hant-TW',
  theme: 'solarized-dark',
  username: 'alice.johnson',
  user: 'jsmith1984',
  email: 'dana@example.com',
  tz: 'America/Los_Angeles',
  sidebar: 'collapsed',
  logged_in: 'true',
  session_expiry: '1934294400',
  auth_user: 'margaret',
  userId: '48210077',
  where: 'ap-southeast-2',
};
const pairsOf = (cookies: object) => Object.entries(cookies).map((pair) => pair.join('='));

describe('the parts of a credential that a target parsed', () => {
  const rig = useRig();

  /** A target that answers with the request's body, and sets the cookies named in a header. */
  async function mirror(auth: Auth, cookies = false) {
    const server = await rig.serve(({ body, headers }, response) =>
      response.writeHead(200, { 'set-cookie': JSON.parse(String(headers['x-set'])) }).end(body),
    );
    const { send } = await rig.target(server.url, { auth: [auth], cookies });
    return async (words: string[], setCookies: string[] = []) => {
      const sent = await send('POST /', {
        headers: [['x-set', JSON.stringify(setCookies)]],
        body: Buffer.from(words.join(' ')),
      });
      return bodyOf(sent)!.split(' ');
    };
  }
  const redacted = (words: string[]) => words.map(() => '[redacted]');

  const cases: [string, Auth, secret: string[], ordinary: string[]][] = [
    ['one cookie', header('Cookie', 'x=letmein'), ['letmein'], []],
    [
      'cookies among settings',
      header('cookie', [...pairsOf(settings), `sid=${key}`, 'pw="hunter2"', 'z=correct-horse'].join('; ')),
      [key, 'hunter2', 'correct-horse'],
      [...Object.values(settings), ...pairsOf(settings)],
    ],
    ['cookies that all look ordinary', header('Cookie', 'user=margaret; a=1'), ['margaret'], ['1']],
    [
      'a signed cookie',
      header('Cookie', `connect.sid=s%3A${key}.Zr7%2BKq9%2FaG5xUe1w`),
      [key, 'Zr7+Kq9/aG5xUe1w', `s:${key}.Zr7+Kq9/aG5xUe1w`],
      [],
    ],
    ['a Basic header', authorization(`Basic ${base64('deploy:pw:1')}`), ['pw:1'], ['deploy']],
    ['a Basic header with a key as its user', authorization(`basic  ${base64(`${key}:`)}`), [key], []],
    ['a Basic login under bearer', bearer(`Basic ${base64('deploy:hunter2')}`), ['hunter2'], ['deploy']],
    ['an encoded id and key', authorization(`ApiKey ${base64(`reader:${key}`)}`), [key], ['reader']],
    ['a short token after a scheme', authorization('SSWS2 a8Kq2z'), ['a8Kq2z'], []],
    [
      'a scheme with parameters',
      authorization(`Token token="${key}", realm="production", region=eu-west-1, mac=Zr7+Kq9/aG5x==`),
      [key, 'Zr7+Kq9/aG5x=='],
      ['production', 'eu-west-1'],
    ],
    ['nested assignments', authorization(`PVEAPIToken=root@pam!ci=${key}`), [key], ['root']],
    ['two keys in one header', header('X-Keys', `${key} a8Kq2zZr7x`), ['a8Kq2zZr7x', key], []],
    ['a login in a header', header('X-Auth', 'deploy:opensesame'), ['opensesame'], ['deploy']],
    [
      'JSON',
      header('X-Auth', JSON.stringify({ user: 'margaret', login: { password: 'a"b/c' }, keys: [key] })),
      ['a"b/c', key],
      ['margaret'],
    ],
    [
      'JSON in base64',
      header('X-Registry-Auth', base64(JSON.stringify({ username: 'margaret', password: 'hunter2' }))),
      ['hunter2'],
      ['margaret'],
    ],
    [
      'a URL',
      { kind: 'query', name: 'dsn', secret: { value: `pg://shop:p%40ss@db.example/orders?sig=${key}` } },
      ['p@ss', 'p%40ss', key],
      ['db.example', 'orders', 'shop'],
    ],
    ['a URL with a key in its path', header('X-Hook', `https://h.example/hooks/${key}`), [key], ['hooks']],
    [
      'a connection string',
      header('X-Bus', `Endpoint=sb://shop.example/;SharedAccessKeyName=reader;SharedAccessKey=${key}=`),
      [`${key}=`],
      ['reader'],
    ],
    ['an id and a token', bearer(`4821|${key}`), [key], ['4821']],
    ['a token with a prefix', bearer(`sk_live_${key}`), [key], ['sk_live']],
    [
      'a JWT',
      bearer(`eyJhbGciOiJIUzI1NiJ9.${base64('{"sub":"u7Kq29xLm4Zr","n":12}').replace(/=/g, '')}.${key}`),
      [key],
      ['u7Kq29xLm4Zr'],
    ],
    [
      'a key as the user, with a word for a password',
      { kind: 'basic', secret: { value: `key-${key}:unused` } },
      [`key-${key}`],
      [],
    ],
  ];
  for (const [what, auth, secret, ordinary] of cases) {
    it(`${what}: the secret parts are redacted, and the rest survives`, async () => {
      const echo = await mirror(auth);
      assert.deepEqual(await echo([...secret, ...ordinary]), [...redacted(secret), ...ordinary]);
    });
  }

  it('an OAuth token is taken apart too', async () => {
    const issuer = await rig.serve((_, response) => response.end(`{"access_token":"77|${key}"}`));
    const client = { token_url: issuer.url, client_id: 'agent', secret: { value: 'client-secret' } };
    assert.deepEqual(await (await mirror({ kind: 'oauth2', ...client }))([key]), ['[redacted]']);
  });

  for (const jar of [false, true]) {
    describe(`in Set-Cookie, ${jar ? 'with' : 'without'} a jar`, () => {
      it('settings survive, also if they are HttpOnly', async () => {
        const echo = await mirror(bearer(key), jar);
        const words = [...Object.values(settings), 'db.eu-west-1.example', 'production', '/orders/open'];
        const others = ['stack=production', 'back=%2Forders%2Fopen', 'sid=deleted; Max-Age=0'];
        const lines = [...pairsOf(settings).map((pair) => `${pair}; Secure; HttpOnly`), ...others];
        assert.deepEqual(await echo([...words, 'deleted'], lines), [...words, 'deleted']);
        assert.deepEqual(await echo(words), words);
      });

      it('ordinary data survives under a name that sounds secret, and inside a session', async () => {
        const echo = await mirror(bearer(key), jar);
        const visible = { sort_key: 'created_at', project_key: 'CHECKOUT', ticket: 'INC-482' };
        const httpOnly = { SERVERID: 'web-prod-03', session_timeout: '3600', auth_step: 'name' };
        const inside = { title: 'engineer', columns: ['customer', 'Deployment'], sessionStep: 'cart' };
        const session = base64(JSON.stringify({ ...inside, csrf: key }));
        const guarded = pairsOf({ ...httpOnly, session }).map((pair) => `${pair}; HttpOnly`);
        const ordinary = [visible, httpOnly, inside].flatMap((fields) => Object.values(fields).flat());
        const secret = [session, key, 'auth_step=name'];
        assert.deepEqual(await echo([...secret, ...ordinary], [...pairsOf(visible), ...guarded]), [
          ...redacted(secret),
          ...ordinary,
        ]);
      });

      it('a session is redacted whatever its name, in later responses too, and after it is replaced', async () => {
        const echo = await mirror(bearer(key), jar);
        const sessions = {
          JSESSIONID: 'abcdefgh',
          sid: 'a8Kq2z',
          auth: 'open-sesame',
          region: '5f4dcc3b5aa765d61d83',
          user: 'BAhpBg==--c4ca4238a0b9',
          x: '3f2a9c1e-7b4d-4e8a-9c21-5d6f7a8b9c0d',
          y: '8274619305827461',
          z: 'qzkxwvjhrtplmnbd',
          app: 'blue-horse-staple; HttpOnly',
        };
        const values = Object.values(sessions).map((value) => value.replace(/;.*/, ''));
        assert.deepEqual(await echo(values, pairsOf(sessions)), redacted(values));
        for (let turn = 0; turn < 10; turn++) await echo([], [`csrf=${key}${turn}`]);
        assert.deepEqual(await echo(values, ['sid=n3wV4lue']), redacted(values));
      });
    });
  }

  it('of endless new cookies only the latest are remembered, and those in the jar', async () => {
    const echo = await mirror(bearer(key), true);
    const values = Array.from({ length: 12 }, (_, n) =>
      createHash('shake256', { outputLength: 2000 }).update(String(n)).digest('hex'),
    );
    await echo([], ['sid=a8Kq2zZr7x']);
    for (const [n, value] of values.entries()) await echo([], [`nonce${n}=${value}; Max-Age=0`]);
    assert.deepEqual(await echo([values[0], values[11], 'a8Kq2zZr7x']), [
      values[0],
      '[redacted]',
      '[redacted]',
    ]);
  });

  it('a download from a signed URL loses the signature, and keeps what the query merely mentions', async () => {
    const ordinary = 'application/octet-stream ap-southeast-2 attachment; filename=release.tar';
    const files = await rig.serve((_, response) => response.end(`${key} ${ordinary}`));
    const { send } = await rig.target('https://ops.example', { redirect_hosts: [`127.0.0.1:${files.port}`] });
    const query = new URLSearchParams({
      'response-content-type': 'application/octet-stream',
      'response-content-disposition': 'attachment; filename=release.tar',
      region: 'ap-southeast-2',
      v: key,
    });
    const sent = await send('GET /', { redirectTo: new URL(`${files.url}/release.tar?${query}`) });
    assert.equal(bodyOf(sent), `[redacted] ${ordinary}`);
  });

  it('no random value is taken for a setting', async () => {
    const echo = await mirror(bearer(key));
    for (const encoding of ['hex', 'base64', 'base64url'] as const) {
      const values = Array.from({ length: 100 }, (_, n) =>
        createHash('sha256').update(`${encoding}${n}`).digest().toString(encoding, 0, 12),
      );
      const lines = values.map((value, n) => `${n % 2 ? 'c' : 'user'}${n}=${value}`);
      assert.deepEqual(await echo(values, lines), redacted(values));
    }
  });
});
