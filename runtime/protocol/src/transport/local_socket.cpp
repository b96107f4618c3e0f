#include "protocol/transport/local_socket.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "protocol/wire/frame.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

descriptor new_socket() {
  return descriptor{checked(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "open a socket")};
}

template <class Call>
int with_address(const descriptor& socket, const std::string& name, Call call) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const std::size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address),
              static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length));
}

bool is_same_user(const descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/// Bytes with room for two descriptors.
struct envelope {
  envelope(void* bytes, std::size_t size) : contents{bytes, size} {
    header.msg_iov = &contents;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  envelope(envelope&&) = delete;

  bool send(const descriptor& socket, std::initializer_list<int> fds) {
    cmsghdr* const rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(fds.size() * sizeof(int));
    std::memcpy(CMSG_DATA(rights), fds.begin(), fds.size() * sizeof(int));
    return sendmsg(socket.get(), &header, MSG_NOSIGNAL) == static_cast<ssize_t>(contents.iov_len);
  }

  ssize_t receive(const descriptor& socket, descriptor_pair& into) {
    const ssize_t size = recvmsg(socket.get(), &header, MSG_CMSG_CLOEXEC);
    const cmsghdr* const rights = size > 0 ? CMSG_FIRSTHDR(&header) : nullptr;
    if (!rights || rights->cmsg_type != SCM_RIGHTS) return size;
    std::array fds{-1, -1};
    std::memcpy(fds.data(), CMSG_DATA(rights), std::min(rights->cmsg_len - CMSG_LEN(0), sizeof fds));
    into = {descriptor{fds[0]}, descriptor{fds[1]}};
    return size;
  }

  iovec contents;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

std::string socket_name(endpoint at) {
  return "troupe-" + to_string(at);
}

descriptor listen_locally(const std::string& name) {
  descriptor socket = new_socket();
  checked(with_address(socket, name, bind), "bind a local socket");
  checked(listen(socket.get(), SOMAXCONN), "listen on a local socket");
  return socket;
}

descriptor connect_locally(const std::string& name) {
  descriptor socket = new_socket();
  if (with_address(socket, name, connect) != 0 || !is_same_user(socket)) return {};
  return socket;
}

descriptor accept_locally(const descriptor& listener) {
  for (;;) {
    descriptor socket{accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (!socket && errno == EAGAIN) return {};
    if (!socket && errno != EINTR && errno != ECONNABORTED) throw_system_error("accept a local connection");
    if (socket && is_same_user(socket)) return socket;
  }
}

bool send_greeting(const descriptor& socket, const greeting& words, const descriptor& memory) {
  greeting body = words;
  return envelope{&body, sizeof body}.send(socket, {memory.get()});
}

std::optional<greeting> receive_greeting(const descriptor& socket, descriptor& memory, int wait_ms) {
  pollfd readable{socket.get(), POLLIN, 0};
  while (poll(&readable, 1, wait_ms) < 0 && errno == EINTR) {
  }
  greeting body;
  envelope in{&body, sizeof body};
  descriptor_pair passed;
  const ssize_t size = in.receive(socket, passed);
  if (size > 0 && (in.header.msg_flags & MSG_CTRUNC))
    throw error{"cannot take a new channel: too many open files"};
  memory = std::move(passed.front());
  return memory && size == sizeof body ? std::optional{body} : std::nullopt;
}

bool pass_descriptors(const descriptor& socket, const descriptor& first, const descriptor& second) {
  char mark = 1;
  return envelope{&mark, 1}.send(socket, {first.get(), second.get()});
}

ssize_t receive_wakeups(const descriptor& socket, std::deque<descriptor_pair>& passed) {
  std::array<char, 64> bytes{};
  descriptor_pair pair;
  const ssize_t size = envelope{bytes.data(), bytes.size()}.receive(socket, pair);
  // The kernel ends a read after a byte that brings descriptors.
  if (size > 0 && bytes.at(size - 1) == 1) passed.push_back(std::move(pair));
  return size;
}

}  // namespace troupe::detail
