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

/// A greeting with room for one descriptor.
struct envelope {
  envelope() {
    header.msg_iov = &contents;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  envelope(envelope&&) = delete;

  greeting body;
  iovec contents{&body, sizeof body};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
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
  envelope out;
  out.body = words;
  cmsghdr* const rights = CMSG_FIRSTHDR(&out.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  const int fd = memory.get();
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  return sendmsg(socket.get(), &out.header, MSG_NOSIGNAL) == sizeof out.body;
}

std::optional<greeting> receive_greeting(const descriptor& socket, descriptor& memory, int wait_ms) {
  pollfd readable{socket.get(), POLLIN, 0};
  while (poll(&readable, 1, wait_ms) < 0 && errno == EINTR) {
  }
  envelope in;
  const ssize_t size = recvmsg(socket.get(), &in.header, MSG_CMSG_CLOEXEC);
  if (size > 0 && (in.header.msg_flags & MSG_CTRUNC))
    throw error{"cannot take a new channel: too many open files"};
  const cmsghdr* const rights = size > 0 ? CMSG_FIRSTHDR(&in.header) : nullptr;
  if (!rights || rights->cmsg_type != SCM_RIGHTS) return std::nullopt;
  int fd = -1;
  std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  memory = descriptor{fd};
  if (size != sizeof in.body) return std::nullopt;
  return in.body;
}

}  // namespace troupe::detail
