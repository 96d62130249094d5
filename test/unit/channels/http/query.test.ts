import fc from 'fast-check';
import assert from 'node:assert/strict';
import { urlWarning, withQueryInUrl } from '../../../../server/src/channels/http/query';

const urlOf = (url: string, ...query: string[]) => withQueryInUrl({ method: 'GET', url, query }).url;
const warningOf = (url: string) => urlWarning({ method: 'GET', url });

describe('a call’s query', () => {
  it('follows what the URL has', () => {
    assert.deepEqual(
      ['/a', '/a?', '/a?x=1', '/a?x=1&', '/a?x=?', '/a#top'].map((url) => urlOf(url, 'b=2', 'acl')),
      ['/a?b=2&acl', '/a?b=2&acl', '/a?x=1&b=2&acl', '/a?x=1&b=2&acl', '/a?x=?&b=2&acl', '/a?b=2&acl'],
    );
  });

  it('reaches a server as it was given', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), (value) => {
        assert.deepEqual(
          [...new URL(urlOf('https://ops.example/', `q=${value}`)).searchParams],
          [['q', value]],
        );
      }),
    );
  });

  it('is refused with no name, or with half a character', () => {
    for (const parameter of ['up{job="api"}', '=1', 'a&b=1', 'q=\ud800'])
      assert.throws(() => urlOf('/a', parameter), { reason: 'invalid_request' });
  });
});

describe('a query written straight into a URL', () => {
  it('gets a warning if a server would read it otherwise', () => {
    for (const query of [
      'query=up{job=~".+"}',
      'query=up%7Bjob%3D~%22.+%22%7D',
      'query=sum(a)+sum(b)',
      'query=a + b',
      'since=2031-04-18T16:30:00+02:00',
      'cursor=eyJ2IjoibWV0YS5r+HMuaW8=',
      'query={app="a&b"}',
      'q=issue #12',
      "q=name like '%dead%'",
      'q=select 1; select 2',
    ])
      assert.match(warningOf(`/a?${query}`) ?? '', /--query/, query);
  });

  it('gets none if it is encoded, or safe as it is', () => {
    for (const url of [
      '/a+b#top',
      '/a?q=repo:acme/shop+is:open',
      '/a?q=a%2Bb%20c',
      '/a?query=up{job="api"}&limit=5',
      '/a?q=disk 90%',
    ])
      assert.equal(warningOf(url), undefined, url);
  });
});
